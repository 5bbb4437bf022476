#include "checkpoint/data_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <memory>
#include <system_error>
#include <vector>

#include "arrays/walk.h"
#include "base/error.h"
#include "base/host.h"
#include "base/thread_pool.h"
#include "hash/crc32c.h"
#include "records/wire.h"

namespace tfops {
namespace {

// A chunk is checked while it is still in the cache. Its size is a multiple of every element's.
constexpr int64_t kChunk = 256 << 10;
constexpr int64_t kTaskBytes = 8 << 20;
constexpr int64_t kLongestVarint = 10;

[[noreturn]] void FailSystem() {
  const int number = errno;
  const bool is_shortage = number == ENOMEM || number == EMFILE || number == ENFILE;
  Fail(is_shortage ? Code::kResourceExhausted : Code::kUnavailable,
       std::generic_category().message(number));
}

[[noreturn]] void FailLengths() { Fail(Code::kDataLoss, "the lengths of its strings are damaged"); }

// The product of two polynomials modulo that of CRC-32C. The top bit stands for 1.
uint32_t MultiplyModulo(uint32_t left, uint32_t right) {
  uint32_t product = 0;
  for (; left != 0; left <<= 1) {
    if (left >> 31) product ^= right;
    right = right >> 1 ^ (right & 1 ? 0x82f63b78 : 0);
  }
  return product;
}

// The CRC of two runs of bytes, one after the other, from the CRC of each.
uint32_t JoinCrcs(uint32_t first, uint32_t second, int64_t second_size) {
  uint32_t shift = uint32_t{1} << (31 - 8);  // By one byte, then two, then four.
  for (; first != 0 && second_size != 0; second_size >>= 1) {
    if (second_size & 1) first = MultiplyModulo(first, shift);
    shift = MultiplyModulo(shift, shift);
  }
  return first ^ second;
}

void CheckCrc(const StoredTensor& stored, uint32_t crc) {
  if (MaskCrc(crc) != stored.masked_crc) Fail(Code::kDataLoss, "its checksum is wrong");
}

void ReadFully(int descriptor, int64_t offset, int64_t size, char* to) {
  for (int64_t done = 0; done < size;) {
    const int64_t wanted = std::min<int64_t>(size - done, 1 << 30);  // macOS refuses 2 GiB.
    const ssize_t count = pread(descriptor, to + done, wanted, offset + done);
    if (count == 0) Fail(Code::kDataLoss, "the file was cut short after it was opened");
    if (count < 0 && errno != EINTR) FailSystem();
    done += std::max<ssize_t>(count, 0);
  }
}

// Reads `size` bytes to `to`, or only to scratch memory if that is null, and returns their CRC.
// Calls use(chunk, begin, end) for each chunk, from several threads.
template <class Use>
uint32_t ReadChunks(int descriptor, int64_t offset, int64_t size, char* to, Use use) {
  std::vector<uint32_t> crcs((size + kTaskBytes - 1) / kTaskBytes);
  ParallelRanges(size, kTaskBytes, [&](int64_t first, int64_t last) {
    const Buffer scratch = to == nullptr ? Buffer(std::min(kChunk, last - first)) : Buffer();
    uint32_t crc = 0;
    for (int64_t begin = first; begin < last; begin += kChunk) {
      const int64_t length = std::min(kChunk, last - begin);
      char* const chunk = to == nullptr ? scratch.data() : to + begin;
      ReadFully(descriptor, offset + begin, length, chunk);
      crc = Crc32c({chunk, static_cast<size_t>(length)}, crc);
      use(chunk, begin, begin + length);
    }
    crcs[first / kTaskBytes] = crc;
  });
  uint32_t whole = 0;
  for (const uint32_t crc : crcs) {
    whole = JoinCrcs(whole, crc, std::min(kTaskBytes, size));
    size -= kTaskBytes;
  }
  return whole;
}

uint32_t ReadChunks(int descriptor, int64_t offset, int64_t size, char* to) {
  return ReadChunks(descriptor, offset, size, to, [](const char*, int64_t, int64_t) {});
}

// The box of elements that a stored part has in common with the target.
class Overlap {
 public:
  Overlap(const Shape& part, const Shape& corner, const Shape& target)
      : part_strides_(StridesOf(part)) {
    for (size_t axis = 0; axis < part.size(); ++axis) {
      const int64_t start = corner[axis];
      if (start <= -part[axis] || start >= target[axis] || target[axis] == 0 || part[axis] == 0) {
        FailArgument("the part lies outside the result");
      }
      starts_.push_back(std::max<int64_t>(-start, 0));
      shape_.push_back(std::min(part[axis], target[axis] - start) - starts_[axis]);
    }
    strides_ = StridesOf(shape_);
    const Shape target_strides = StridesOf(target);
    for (size_t axis = 0; axis < part.size(); ++axis) {
      walk_.AddAxis(shape_[axis], {part_strides_[axis], target_strides[axis]});
      part_first_ += starts_[axis] * part_strides_[axis];
      target_first_ += (starts_[axis] + corner[axis]) * target_strides[axis];
    }
  }

  // Whether it is the whole part, and one run of the target's elements from target_first().
  bool IsOneRun(int64_t part_size) const {
    return ElementCount(shape_) == part_size && walk_.rank() <= 1 && walk_.steps()[1] <= 1;
  }

  int64_t target_first() const { return target_first_; }

  // `chunk` has the part's elements in [begin, end), of `width` bytes each.
  void Copy(const char* chunk, int64_t begin, int64_t end, int64_t width, char* target) const {
    const int64_t first = CountBefore(begin), last = CountBefore(end);
    if (first == last) return;
    const auto steps = walk_.steps();
    walk_.ForRows(first, last, [&](int64_t, const auto& at, int64_t count) {
      const char* const from = chunk + (part_first_ + at[0] - begin) * width;
      char* const to = target + (target_first_ + at[1]) * width;
      if (steps[0] == 1 && steps[1] == 1) return CopyShort(to, from, count * width);
      for (int64_t i = 0; i < count; ++i) {
        CopyShort(to + i * steps[1] * width, from + i * steps[0] * width, width);
      }
    });
  }

 private:
  // How many of its elements come before this element of the part.
  int64_t CountBefore(int64_t element) const {
    int64_t count = 0;
    for (size_t axis = 0; axis < shape_.size(); ++axis) {
      const int64_t index = element / part_strides_[axis] - starts_[axis];
      count += std::clamp<int64_t>(index, 0, shape_[axis]) * strides_[axis];
      if (index < 0 || index >= shape_[axis]) break;
      element %= part_strides_[axis];
    }
    return count;
  }

  Shape part_strides_, starts_, shape_, strides_;
  Walk<2> walk_;  // Through the part and the target.
  int64_t part_first_ = 0, target_first_ = 0;
};

// The stored lengths of strings.
struct Lengths {
  int64_t size = 0;  // Of the varints.
  uint32_t crc = 0;
};

// Fills offsets[0..count], which then ascend and end within the size of the stored tensor.
Lengths ReadLengths(int descriptor, const StoredTensor& stored, int64_t count, int64_t* offsets) {
  Lengths lengths;
  const int64_t room = std::min(kChunk, count * kLongestVarint);
  const Buffer varints(room), words(room * sizeof(uint32_t));
  offsets[0] = 0;
  for (int64_t done = 0; done < count;) {
    const int64_t left = stored.size - lengths.size, size = std::min(room, left);
    ReadFully(descriptor, stored.offset + lengths.size, size, varints.data());
    // The next chunk starts with the varint that this one cuts.
    int64_t end = size;
    while (end > 0 && varints.data()[end - 1] & 0x80) --end;
    if (end == 0) FailLengths();
    char* word = words.data();
    int64_t at = 0;
    for (; at < end && done < count; ++done) {
      const int64_t start = at;
      while (varints.data()[at++] & 0x80) continue;
      WireReader reader({varints.data() + start, static_cast<size_t>(at - start)});
      const uint64_t length = reader.Varint();
      if (!reader.ok() || length > static_cast<uint64_t>(stored.size - offsets[done])) {
        FailLengths();
      }
      offsets[done + 1] = offsets[done] + length;
      const size_t width = length > UINT32_MAX ? sizeof(uint64_t) : sizeof(uint32_t);
      CopyShort(word, reinterpret_cast<const char*>(&length), width);
      word += width;
    }
    lengths.size += at;
    lengths.crc = Crc32c({words.data(), static_cast<size_t>(word - words.data())}, lengths.crc);
  }
  return lengths;
}

struct Mapping final : Owner {
  ~Mapping() override {
    if (address != MAP_FAILED) munmap(address, size);
  }
  void* address = MAP_FAILED;
  size_t size = 0;
};

// Processes share the pages of a private mapping until one writes to them. Nothing in tfops does,
// but the last view may be lent to PyTorch, which would crash on pages that are read-only.
std::unique_ptr<Mapping> MapFile(int descriptor, int64_t size) {
  auto mapping = std::make_unique<Mapping>();
  mapping->size = size;
  mapping->address =
      mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE, descriptor, 0);
  if (mapping->address == MAP_FAILED) {
    Fail(Code::kResourceExhausted, "the system would not map its ", size, " bytes (",
         std::generic_category().message(errno), "). Try without `mmap`");
  }
  return mapping;
}

}  // namespace

DataFile::DataFile(int descriptor, int64_t size, bool maps) : size_(size) {
  if (maps && size > 0) {
    std::unique_ptr<Mapping> mapping = MapFile(descriptor, size);
    mapped_ = static_cast<const char*>(mapping->address);
    mapping_ = OwnerRef(mapping.release());
  }
  descriptor_ = fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
  if (descriptor_ < 0) FailSystem();
}

DataFile::~DataFile() { close(descriptor_); }

void DataFile::CheckPlace(const StoredTensor& stored) const {
  if (stored.offset < 0 || stored.size < 0 || stored.size > size_ - stored.offset) {
    Fail(Code::kDataLoss, "it lies outside the file");
  }
  const int64_t count = ElementCount(stored.shape), width = SizeOf(stored.dtype);
  const bool fits = stored.dtype == DType::kString ? count <= stored.size
                                                   : width > 0 && count * width == stored.size;
  if (!fits) Fail(Code::kDataLoss, "its size does not fit its shape");
}

Tensor DataFile::Read(const StoredTensor& stored) const {
  const KernelScope scope;
  CheckPlace(stored);
  ReleaseHost();  // Even a few bytes may have to wait for a disk.
  if (stored.dtype == DType::kString) return ReadStrings(stored);
  const int64_t alignment = SizeOf(stored.dtype) / TraitsOf(stored.dtype).lanes;
  if (mapped_ != nullptr && stored.size > 0 && stored.offset % alignment == 0) {
    // Not through the mapping, where a file that has shrunk would be a crash and not an error.
    CheckCrc(stored, ReadChunks(descriptor_, stored.offset, stored.size, nullptr));
    Tensor view = Tensor::Borrow(stored.dtype, stored.shape, mapped_ + stored.offset);
    view.SetOwner(mapping_);
    return view;
  }
  Tensor tensor = Tensor::Allocate(stored.dtype, stored.shape);
  CheckCrc(stored, ReadChunks(descriptor_, stored.offset, stored.size, tensor.mutable_bytes()));
  return tensor;
}

Tensor DataFile::ReadStrings(const StoredTensor& stored) const {
  const int64_t count = ElementCount(stored.shape);
  Buffer offsets(CheckedBytes(count + 1, sizeof(int64_t)));
  int64_t* const ends = reinterpret_cast<int64_t*>(offsets.data());
  const Lengths lengths = ReadLengths(descriptor_, stored, count, ends);
  char lengths_crc[sizeof(uint32_t)];
  const int64_t start = lengths.size + sizeof lengths_crc, size = ends[count];
  if (start + size != stored.size) FailLengths();
  ReadFully(descriptor_, stored.offset + lengths.size, sizeof lengths_crc, lengths_crc);
  if (Load<uint32_t>(lengths_crc) != MaskCrc(lengths.crc)) FailLengths();
  Buffer bytes(size + StringsBuilder::kPadding);
  const uint32_t crc = ReadChunks(descriptor_, stored.offset + start, size, bytes.data());
  CheckCrc(stored, JoinCrcs(Crc32c({lengths_crc, sizeof lengths_crc}, lengths.crc), crc, size));
  return Tensor::AdoptStrings(stored.shape, std::move(offsets), std::move(bytes));
}

void DataFile::ReadInto(const StoredTensor& stored, const Shape& corner, Tensor& target) const {
  const KernelScope scope;
  CheckPlace(stored);
  const int64_t width = SizeOf(stored.dtype);
  if (width == 0 || target.dtype() != stored.dtype || corner.size() != stored.shape.size() ||
      corner.size() != target.shape().size()) {
    FailArgument("the part does not fit the result");
  }
  const Overlap overlap(stored.shape, corner, target.shape());
  ReleaseHost();
  char* const out = target.mutable_bytes();
  if (overlap.IsOneRun(stored.size / width)) {
    char* const run = out + overlap.target_first() * width;
    return CheckCrc(stored, ReadChunks(descriptor_, stored.offset, stored.size, run));
  }
  // The checksum is of the whole part, so all of it passes through.
  CheckCrc(stored, ReadChunks(descriptor_, stored.offset, stored.size, nullptr,
                              [&](const char* chunk, int64_t begin, int64_t end) {
                                overlap.Copy(chunk, begin / width, end / width, width, out);
                              }));
}

}  // namespace tfops
