#include "checkpoint/sorted_table.h"

#include <string>

#include "base/error.h"
#include "base/host.h"
#include "checkpoint/snappy.h"
#include "hash/crc32c.h"
#include "records/wire.h"

namespace tfops {
namespace {

constexpr size_t kFooterSize = 48, kMagicSize = 8, kTrailerSize = 5;
constexpr uint64_t kMagic = 0xdb4775248b80fb57;
enum Compression : char { kPlain = 0, kSnappy = 1 };

template <class... Parts>
[[noreturn]] void FailTable(const Parts&... parts) {
  Fail(Code::kDataLoss, parts...);
}

class BlockReader {
 public:
  BlockReader(std::string_view blocks, uint64_t longest)
      : blocks_(blocks), longest_(longest), left_(longest) {}

  // Reads a place from `places`, and returns the contents of the block that lies there. It must
  // not start before `*end`, which then moves past it.
  std::string Read(WireReader& places, uint64_t* end) {
    const uint64_t offset = places.Varint(), size = places.Varint();
    if (!places.ok() || offset < *end || offset > blocks_.size() ||
        size > blocks_.size() - offset || kTrailerSize > blocks_.size() - offset - size) {
      FailTable("a block is out of place");
    }
    *end = offset + size + kTrailerSize;
    const std::string_view stored = blocks_.substr(offset, size);
    const char* const trailer = stored.data() + size;
    if (MaskCrc(Crc32c({stored.data(), size + 1})) != Load<uint32_t>(trailer + 1)) {
      FailTable("the block at byte ", offset, " has a wrong checksum");
    }
    if (*trailer != kPlain && *trailer != kSnappy) {
      FailTable("the block at byte ", offset, " has an unknown kind of compression");
    }
    std::string block = *trailer == kPlain ? std::string(stored) : UnpackSnappy(stored, left_);
    Spend(block.size());
    return block;
  }

  // Calls visit(key, value) for each entry.
  template <class Visit>
  void ForEntries(std::string_view block, Visit visit) {
    const uint64_t words = block.size() / 4;
    const uint64_t offsets = words == 0 ? 0 : Load<uint32_t>(block.data() + block.size() - 4);
    if (offsets >= words) FailTable("a block is malformed");
    WireReader entries(block.substr(0, block.size() - 4 * (offsets + 1)));
    std::string key;
    while (entries.more()) {
      const uint64_t shared = entries.Varint(), added = entries.Varint(), size = entries.Varint();
      const std::string_view rest = entries.Bytes(added), value = entries.Bytes(size);
      if (!entries.ok() || shared > key.size()) FailTable("a block is malformed");
      Spend(shared);
      key.resize(shared);
      key += rest;
      visit(key, value);
    }
  }

 private:
  void Spend(uint64_t bytes) {
    if (bytes > left_) FailTable("it unpacks to more than the limit of ", longest_, " bytes");
    left_ -= bytes;
  }

  const std::string_view blocks_;
  const uint64_t longest_;
  uint64_t left_;
};

}  // namespace

Tensor ReadSortedTable(std::string_view file, uint64_t longest) {
  const KernelScope scope;
  ReleaseHostFor(file.size() / 16);
  if (file.size() < kFooterSize ||
      Load<uint64_t>(file.data() + file.size() - kMagicSize) != kMagic) {
    FailTable("it is cut short, or is not the index of a checkpoint");
  }
  BlockReader reader(file.substr(0, file.size() - kFooterSize), longest);
  WireReader footer(file.substr(file.size() - kFooterSize, kFooterSize - kMagicSize));
  uint64_t end = 0;
  reader.Read(footer, &end);  // The filters only speed up a search.
  const std::string list = reader.Read(footer, &end);

  StringsBuilder table;
  std::string last_key;
  end = 0;
  reader.ForEntries(list, [&](const std::string&, std::string_view place) {
    WireReader places(place);
    reader.ForEntries(reader.Read(places, &end),
                      [&](const std::string& key, std::string_view value) {
                        if (table.count() > 0 && key <= last_key) {
                          FailTable("its keys are out of order");
                        }
                        last_key = key;
                        table.Append(key);
                        table.Append(value);
                      });
  });
  return table.Finish({table.count() / 2, 2});
}

}  // namespace tfops
