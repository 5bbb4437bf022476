#include "rendezvous/message.h"

#include <cstring>
#include <string>

#include "base/error.h"
#include "base/host.h"
#include "base/thread_pool.h"
#include "rendezvous/checksum.h"

namespace tfops::rendezvous {
namespace {

constexpr size_t kWord = sizeof(uint64_t);
constexpr size_t kTableStart = 2 * kWord;
constexpr size_t kAlignment = 64;
constexpr size_t kSmallestSharedCopy = size_t{2} << 20;
constexpr size_t kCopyGrain = size_t{512} << 10;

void CopyBytes(char* to, const char* from, size_t size) {
  ReleaseHostFor(size / 64);
  if (size >= kSmallestSharedCopy && ThreadCount() > 1) {
    ParallelRanges(size, kCopyGrain, [&](int64_t begin, int64_t end) {
      std::memcpy(to + begin, from + begin, end - begin);
    });
  } else if (size > 0) {
    std::memcpy(to, from, size);
  }
}

size_t TableSize(const TensorList& tensors) {
  size_t words = 0;
  for (const Tensor* tensor : tensors) words += 3 + tensor->rank();
  return words * kWord;
}

size_t ByteSize(const Tensor& tensor) {
  if (tensor.dtype() == DType::kString) {
    const Strings& strings = tensor.strings();
    return (tensor.size() + 1) * kWord + strings.Offset(tensor.size()) - strings.Offset(0);
  }
  if (SizeOf(tensor.dtype()) == 0) {
    FailArgument("a ", NameOf(tensor.dtype()),
                 " handle cannot go to another process, since it points into this one's memory; "
                 "reach a table there by its `shared_name`, and pass a variable's value");
  }
  return tensor.size() * SizeOf(tensor.dtype());
}

void WriteStrings(const Tensor& tensor, char* out, size_t size) {
  ReleaseHostFor(tensor.size());
  const Strings& strings = tensor.strings();
  const int64_t first = strings.Offset(0);
  for (int64_t i = 0; i <= tensor.size(); ++i) Store(out + i * kWord, strings.Offset(i) - first);
  const size_t offset_bytes = (tensor.size() + 1) * kWord;
  CopyBytes(out + offset_bytes, strings.bytes + first, size - offset_bytes);
}

[[noreturn]] void FailDamaged(const char* part) {
  Fail(Code::kDataLoss, "a message in shared memory has a damaged ", part);
}

class TableReader {
 public:
  explicit TableReader(std::string_view table) : rest_(table) {}
  bool done() const { return rest_.empty(); }

  uint64_t Next(uint64_t largest, const char* part) {
    if (rest_.size() < kWord) FailDamaged(part);
    const auto word = Load<uint64_t>(rest_.data());
    if (word > largest) FailDamaged(part);
    rest_.remove_prefix(kWord);
    return word;
  }

 private:
  std::string_view rest_;
};

// Returns the element count.
size_t ReadShape(TableReader& table, size_t rank, Shape& shape) {
  constexpr uint64_t kMostElements = uint64_t{1} << 56;
  uint64_t product = 1;
  bool empty = false;
  shape = Shape(rank, 0);
  for (int64_t& length : shape) {
    length = table.Next(kMostElements, "shape");
    empty |= length == 0;
    if (length > 0 &&
        (__builtin_mul_overflow(product, length, &product) || product > kMostElements)) {
      FailDamaged("shape");
    }
  }
  return empty ? 0 : product;
}

Tensor ReadStrings(Shape shape, size_t count, std::string_view bytes) {
  if (bytes.size() / kWord <= count) FailDamaged("length");
  ReleaseHostFor(count + bytes.size() / 64);
  const std::string_view text = bytes.substr((count + 1) * kWord);
  StringsBuilder builder;
  builder.Reserve(count, text.size());
  uint64_t begin = 0;
  for (size_t i = 1; i <= count; ++i) {
    const auto end = Load<uint64_t>(bytes.data() + i * kWord);
    if (end < begin || end > text.size()) FailDamaged("string length");
    builder.Append(text.data() + begin, end - begin);
    begin = end;
  }
  if (Load<uint64_t>(bytes.data()) != 0 || begin != text.size()) FailDamaged("string length");
  return builder.Finish(std::move(shape));
}

}  // namespace

size_t BodySize(const TensorList& tensors) {
  size_t size = kTableStart + TableSize(tensors);
  for (const Tensor* tensor : tensors) size = RoundUp(size, kAlignment) + ByteSize(*tensor);
  return size;
}

void WriteBody(const TensorList& tensors, char* body) {
  const size_t table_size = TableSize(tensors);
  char* entry = body + kTableStart;
  const auto append = [&](uint64_t word) { Store(std::exchange(entry, entry + kWord), word); };
  size_t used = kTableStart + table_size;
  for (const Tensor* tensor : tensors) {
    const size_t size = ByteSize(*tensor);
    append(static_cast<uint64_t>(tensor->dtype()));
    append(tensor->rank());
    append(size);
    for (const int64_t length : tensor->shape()) append(length);
    used = RoundUp(used, kAlignment);
    if (tensor->dtype() == DType::kString) {
      WriteStrings(*tensor, body + used, size);
    } else {
      CopyBytes(body + used, tensor->bytes(), size);
    }
    used += size;
  }
  Store(body, Checksum({body + kTableStart, table_size}, used));
  Store(body + kWord, table_size);
}

Body ReadBody(std::string_view body, size_t borrow_from) {
  if (body.size() < kTableStart) FailDamaged("length");
  const auto table_size = Load<uint64_t>(body.data() + kWord);
  if (table_size > body.size() - kTableStart) FailDamaged("length");
  const std::string_view entries = body.substr(kTableStart, table_size);
  if (Load<uint64_t>(body.data()) != Checksum(entries, body.size())) FailDamaged("header");

  Body read;
  size_t used = kTableStart + table_size;
  for (TableReader table(entries); !table.done();) {
    const auto dtype = static_cast<DType>(table.Next(kLastDType, "dtype"));
    const size_t rank = table.Next(kMaxRank, "rank");
    used = RoundUp(used, kAlignment);
    if (used > body.size()) FailDamaged("length");
    const std::string_view bytes = body.substr(used, table.Next(body.size() - used, "length"));
    used += bytes.size();
    Shape shape;
    const size_t count = ReadShape(table, rank, shape);

    if (dtype == DType::kString) {
      read.tensors.push_back(ReadStrings(std::move(shape), count, bytes));
    } else if (SizeOf(dtype) == 0) {
      FailDamaged("dtype");
    } else if (count * SizeOf(dtype) != bytes.size()) {
      FailDamaged("length");
    } else if (bytes.size() >= borrow_from) {
      read.borrowed.push_back(read.tensors.size());
      read.tensors.push_back(Tensor::Borrow(dtype, std::move(shape), bytes.data()));
    } else {
      read.tensors.push_back(Tensor::Allocate(dtype, std::move(shape)));
      CopyBytes(read.tensors.back().mutable_bytes(), bytes.data(), bytes.size());
    }
  }
  if (used != body.size()) FailDamaged("length");
  return read;
}

}  // namespace tfops::rendezvous
