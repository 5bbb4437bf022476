// The transport's files, mappings and locks. Only Linux has what they need (base/platform.h).
//
// Fork   A child inherits no Descriptor, and no Mapping unless it is bequeathed. Otherwise it
//        would keep its parent's locks, and a dead parent would pass for alive.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace tfops::rendezvous {

using Clock = std::chrono::steady_clock;

class Descriptor {
 public:
  // On failure the number is negative and errno says why. Links are not followed.
  Descriptor(int folder, const std::string& name, int flags);
  ~Descriptor();
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;

  int number() const { return number_; }

 private:
  int number_;
};

// A whole file, shared and writable. It needs no descriptor and outlives the file's name.
class Mapping {
 public:
  Mapping() = default;
  Mapping(Mapping&& other) noexcept { *this = std::move(other); }
  Mapping& operator=(Mapping&& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    return *this;
  }
  ~Mapping();

  explicit operator bool() const { return data_ != nullptr; }
  char* data() const { return data_; }
  size_t size() const { return size_; }

  void Bequeath() const;
  // Frees all pages but the first, for every process. Nobody may touch them again.
  void FreeTail() const;

 private:
  friend class Folder;
  char* data_ = nullptr;
  size_t size_ = 0;
};

// A folder that only this user can enter. Names are relative to it.
class Folder {
 public:
  struct Space {
    uint64_t free;
    uint64_t total;
  };

  // Throws PermissionDenied if the path is anything but a private folder of this user.
  Folder(std::string path, bool create);

  const std::string& path() const { return path_; }
  bool IsRemoved() const;
  // Throws DataLoss if the whole folder is gone, which explains more than a missing file does.
  void FailIfRemoved() const;
  Space space() const;
  std::vector<std::string> List() const;

  // A zeroed file with all its pages reserved, in place of any other of that name. Returns no
  // mapping, and leaves no file, if there is no room.
  Mapping Create(const std::string& name, size_t size) const;
  [[noreturn]] void FailFull(size_t needed) const;
  // Returns no mapping if the file is missing or has fewer than `least` bytes.
  Mapping Open(const std::string& name, size_t least) const;
  void Rename(const std::string& name, const std::string& new_name) const;
  void Remove(const std::string& name) const;
  void RemoveFiles() const;
  void RemoveSelf() const;

  // A lock on the folder among processes, which ends with this object at the latest.
  bool TryLock() const;
  void Unlock() const;

 private:
  friend class Claims;
  std::string path_;
  std::optional<Descriptor> descriptor_;
};

// Numbered locks on a file, which the kernel releases when their process ends.
class Claims {
 public:
  Claims(const Folder& folder, const std::string& name);  // Creates the file if need be.

  void Take(int number) const;
  void Release(int number) const;
  // These two do not count this object's own claims.
  bool IsTaken(int number) const;
  bool IsAnyTaken() const;

 private:
  Descriptor file_;
};

std::vector<std::string> ListFolder(const std::string& path);
unsigned UserId();
size_t PageSize();
// Differs between a process and any of its ancestors.
uint64_t ForkDepth();

inline constexpr uint32_t kAllTopics = ~uint32_t{0};
inline constexpr int kAllSleepers = INT32_MAX;

}  // namespace tfops::rendezvous
