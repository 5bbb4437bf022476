#include "rendezvous/system.h"

#include <dirent.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <mutex>
#include <set>
#include <system_error>

#include "base/error.h"
#include "base/platform.h"

namespace tfops::rendezvous {
namespace {

struct OpenDescriptors {
  std::mutex mutex;
  std::set<int*> numbers;
};

// Never destroyed: threads may outlive the static destructors.
OpenDescriptors& open_descriptors = *new OpenDescriptors;
uint64_t fork_depth = 0;

void CloseInChild() {
  for (int* number : open_descriptors.numbers) close(std::exchange(*number, -1));
  open_descriptors.numbers.clear();
  ++fork_depth;
  open_descriptors.mutex.unlock();
}

[[maybe_unused]] const int fork_hooks = pthread_atfork(
    [] { open_descriptors.mutex.lock(); }, [] { open_descriptors.mutex.unlock(); }, CloseInChild);

Code CodeOf(int error) {
  switch (error) {
    case ENOSPC:
    case EDQUOT:
    case EFBIG:
    case ENOMEM:
    case EMFILE:
    case ENFILE:
    case ENOLCK:
      return Code::kResourceExhausted;
    case EACCES:
    case EPERM:
    case EROFS:
      return Code::kPermissionDenied;
    case ENOENT:
      return Code::kNotFound;
    default:
      return Code::kInternal;
  }
}

[[noreturn]] void FailSystem(int error, const char* action, const std::string& path) {
  Fail(CodeOf(error), "could not ", action, " ", path, ": ",
       std::generic_category().message(error));
}

bool IsFull(int error) { return error == ENOSPC || error == EDQUOT; }

struct stat StatusOf(const Descriptor& file, const std::string& path) {
  struct stat status;
  if (fstat(file.number(), &status) != 0) FailSystem(errno, "inspect", path);
  return status;
}

// Returns 0 or the error. On kernels from before 2024 any signal undoes a whole call on tmpfs, so
// each call must be short enough to fit between the ticks of a timer.
int Reserve(const Descriptor& file, size_t size) {
  constexpr size_t kPiece = size_t{256} << 10;
  for (size_t done = 0; done < size;) {
    const int error = platform::ReserveInFile(file.number(), done, std::min(kPiece, size - done));
    if (error == 0) {
      done += kPiece;
    } else if (error != EINTR) {
      return error;
    }
  }
  return 0;
}

int CheckLock(int result) {
  if (result < 0) FailSystem(errno, "lock", "the group's claims");
  return result;
}

}  // namespace

Descriptor::Descriptor(int folder, const std::string& name, int flags) {
  const std::lock_guard lock(open_descriptors.mutex);
  const auto entry = open_descriptors.numbers.insert(&number_).first;
  number_ = openat(folder, name.c_str(), flags | O_CLOEXEC | O_NOFOLLOW, 0600);
  if (number_ >= 0) return;
  const int error = errno;
  open_descriptors.numbers.erase(entry);
  errno = error;
}

Descriptor::~Descriptor() {
  const std::lock_guard lock(open_descriptors.mutex);
  if (open_descriptors.numbers.erase(&number_) > 0) close(number_);
}

Mapping::~Mapping() {
  if (data_ != nullptr) munmap(data_, size_);
}

void Mapping::Bequeath() const { platform::BequeathMapping(data_, size_); }

void Mapping::FreeTail() const {
  if (size_ > PageSize()) platform::FreeSharedPages(data_ + PageSize(), size_ - PageSize());
}

Folder::Folder(std::string path, bool create) : path_(std::move(path)) {
  int error;
  do {  // A folder without members may be reclaimed between the two calls.
    if (create && mkdir(path_.c_str(), 0700) != 0 && errno != EEXIST) {
      FailSystem(errno, "create", path_);
    }
    error = descriptor_.emplace(AT_FDCWD, path_, O_RDONLY | O_DIRECTORY).number() < 0 ? errno : 0;
  } while (create && error == ENOENT);
  if (error == 0) {
    const struct stat status = StatusOf(*descriptor_, path_);
    if (status.st_uid == UserId() && (status.st_mode & 077) == 0) return;
  } else if (error != ENOTDIR && error != ELOOP && error != EACCES) {
    FailSystem(error, "open", path_);
  }
  Fail(Code::kPermissionDenied, path_, " exists, but is not a folder private to this user");
}

bool Folder::IsRemoved() const { return StatusOf(*descriptor_, path_).st_nlink == 0; }

void Folder::FailIfRemoved() const {
  if (!IsRemoved()) return;
  Fail(Code::kDataLoss, "the group's folder ", path_,
       " was removed, so its tasks must leave and join again; systemd-logind removes it when the "
       "user logs out, unless RemoveIPC=no is set or lingering is on");
}

Folder::Space Folder::space() const {
  struct statvfs status;
  if (fstatvfs(descriptor_->number(), &status) != 0) FailSystem(errno, "inspect", path_);
  if (status.f_blocks == 0) return {UINT64_MAX, UINT64_MAX};  // A tmpfs without a limit.
  return {status.f_bavail * status.f_frsize, status.f_blocks * status.f_frsize};
}

std::vector<std::string> Folder::List() const {
  FailIfRemoved();
  return ListFolder(path_);
}

Mapping Folder::Create(const std::string& name, size_t size) const {
  Remove(name);
  // A reservation that is bound to fail would first take what room others have.
  if (size > space().free) return {};
  const Descriptor file(descriptor_->number(), name, O_RDWR | O_CREAT | O_EXCL);
  int error = file.number() < 0 ? errno : Reserve(file, size);
  Mapping mapping;
  if (error == 0) {
    mapping.data_ = platform::MapShared(file.number(), size, /*populate=*/true);
    mapping.size_ = size;
    if (mapping) return mapping;
    error = errno;
  }
  Remove(name);
  FailIfRemoved();
  if (!IsFull(error)) FailSystem(error, "create", path_ + "/" + name);
  return {};
}

void Folder::FailFull(size_t needed) const {
  Fail(Code::kResourceExhausted, "shared memory is full: ", needed, " bytes are needed in ", path_,
       ", and ", space().free, " are free");
}

Mapping Folder::Open(const std::string& name, size_t least) const {
  const std::string path = path_ + "/" + name;
  const Descriptor file(descriptor_->number(), name, O_RDWR);
  if (file.number() < 0 && errno == ENOENT) return {};
  if (file.number() < 0) FailSystem(errno, "open", path);
  Mapping mapping;
  mapping.size_ = StatusOf(file, path).st_size;
  if (mapping.size_ < least) return {};
  mapping.data_ = platform::MapShared(file.number(), mapping.size_, /*populate=*/false);
  if (!mapping) FailSystem(errno, "map", path);
  return mapping;
}

void Folder::Rename(const std::string& name, const std::string& new_name) const {
  const int folder = descriptor_->number();
  if (renameat(folder, name.c_str(), folder, new_name.c_str()) != 0) {
    FailSystem(errno, "rename a file in", path_);
  }
}

void Folder::Remove(const std::string& name) const {
  unlinkat(descriptor_->number(), name.c_str(), 0);
}

void Folder::RemoveFiles() const {
  for (const std::string& name : List()) Remove(name);
}

void Folder::RemoveSelf() const { rmdir(path_.c_str()); }

bool Folder::TryLock() const {
  if (flock(descriptor_->number(), LOCK_EX | LOCK_NB) == 0) return true;
  if (errno != EWOULDBLOCK) FailSystem(errno, "lock", path_);
  return false;
}

void Folder::Unlock() const { flock(descriptor_->number(), LOCK_UN); }

Claims::Claims(const Folder& folder, const std::string& name)
    : file_(folder.descriptor_->number(), name, O_RDWR | O_CREAT) {
  if (file_.number() < 0) {
    const int error = errno;
    FailSystem(error, "open", folder.path() + "/" + name);
  }
}

void Claims::Take(int number) const {
  CheckLock(platform::SetRangeLock(file_.number(), number, 1, /*locked=*/true));
}

void Claims::Release(int number) const {
  CheckLock(platform::SetRangeLock(file_.number(), number, 1, /*locked=*/false));
}

bool Claims::IsTaken(int number) const {
  return CheckLock(platform::IsRangeLockedByOthers(file_.number(), number, 1)) != 0;
}

bool Claims::IsAnyTaken() const {
  return CheckLock(platform::IsRangeLockedByOthers(file_.number(), 0, 0)) != 0;
}

std::vector<std::string> ListFolder(const std::string& path) {
  const auto close_listing = [](DIR* listing) { closedir(listing); };
  const std::unique_ptr<DIR, decltype(close_listing)> listing(opendir(path.c_str()), close_listing);
  if (!listing) FailSystem(errno, "list", path);
  std::vector<std::string> names;
  while (const dirent* entry = readdir(listing.get())) {
    if (entry->d_name[0] != '.') names.emplace_back(entry->d_name);
  }
  return names;
}

unsigned UserId() { return geteuid(); }

size_t PageSize() { return sysconf(_SC_PAGESIZE); }

uint64_t ForkDepth() { return fork_depth; }

}  // namespace tfops::rendezvous
