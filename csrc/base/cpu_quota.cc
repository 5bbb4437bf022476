#include "base/cpu_quota.h"

#include <algorithm>
#include <climits>
#include <cstdint>
#include <cstdlib>
#include <fstream>
#include <sstream>

namespace tfops {
namespace {

constexpr int kNoQuota = INT_MAX;

enum class Version { kOne, kTwo };

bool ListsCpu(const std::string& names) {
  return ("," + names + ",").find(",cpu,") != std::string::npos;
}

// mountinfo writes a space or a backslash as a backslash and three octal digits.
std::string Unescaped(std::string path) {
  for (size_t at = 0; (at = path.find('\\', at)) != std::string::npos; ++at) {
    path.replace(at, 4, 1, std::strtol(path.substr(at + 1, 3).c_str(), nullptr, 8));
  }
  return path;
}

std::string WithEndSlash(const std::string& path) {
  return !path.empty() && path.back() == '/' ? path : path + "/";
}

// A line is "4:cpu,cpuacct:/docker/ab12" in version 1, and "0::/user.slice" in version 2.
std::string OwnGroup(const std::string& root, Version version) {
  std::ifstream file(root + "/proc/self/cgroup");
  std::string number, controllers, path;
  while (getline(file, number, ':') && getline(file, controllers, ':') && getline(file, path)) {
    if (version == Version::kOne ? ListsCpu(controllers) : number == "0") return WithEndSlash(path);
  }
  return "";
}

// With no quota, version 1 says -1 and version 2 says "max".
int QuotaIn(const std::string& folder, Version version) {
  int64_t quota = 0;
  int64_t period = 0;
  if (version == Version::kOne) {
    std::ifstream(folder + "cpu.cfs_quota_us") >> quota;
    std::ifstream(folder + "cpu.cfs_period_us") >> period;
  } else {
    std::ifstream(folder + "cpu.max") >> quota >> period;
  }
  if (quota <= 0 || period <= 0) return kNoQuota;
  return std::min<int64_t>((quota - 1) / period + 1, kNoQuota);
}

// A line is "37 36 0:33 TOP_GROUP MOUNT_POINT rw [tags] - TYPE cgroup OPTIONS".
int QuotaUnderMount(const std::string& root, const std::string& line) {
  std::istringstream fields(line);
  std::string skipped, top_group, mount_point, type, options;
  fields >> skipped >> skipped >> skipped >> top_group >> mount_point;
  while (fields >> skipped && skipped != "-") {
  }
  fields >> type >> skipped >> options;
  if (type != "cgroup2" && !(type == "cgroup" && ListsCpu(options))) return kNoQuota;

  const Version version = type == "cgroup" ? Version::kOne : Version::kTwo;
  const std::string group = OwnGroup(root, version);
  const std::string top = WithEndSlash(Unescaped(top_group));
  if (group.compare(0, top.size(), top) != 0) return kNoQuota;

  std::string folder = root + WithEndSlash(Unescaped(mount_point));
  int smallest = QuotaIn(folder, version);
  std::istringstream below_top(group.substr(top.size()));
  for (std::string name; getline(below_top, name, '/');) {
    folder += name + "/";
    smallest = std::min(smallest, QuotaIn(folder, version));
  }
  return smallest;
}

}  // namespace

int ReadCpuQuota(const std::string& root) {
  int smallest = kNoQuota;
  std::ifstream mounts(root + "/proc/self/mountinfo");
  for (std::string line; getline(mounts, line);) {
    smallest = std::min(smallest, QuotaUnderMount(root, line));
  }
  return smallest == kNoQuota ? 0 : smallest;
}

}  // namespace tfops
