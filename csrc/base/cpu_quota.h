// The CPU time that Linux's control groups give this process, as `docker run --cpus` sets it.
#pragma once

#include <string>

namespace tfops {

// The smallest quota of the process's group and those above it, rounded up to whole CPUs, or 0 if
// there is none. It reads both versions of cgroups, with `root` in front of every path.
int ReadCpuQuota(const std::string& root);

}  // namespace tfops
