// A queue of keyed records in a block of memory, for one writer and one reader. Nothing here
// calls the operating system.
//
// Layout    | written | released | records .. |   each cursor on a cache line of its own
//           The cursors count bytes since the start and never wrap. A record is a header, a key
//           and perhaps a body, padded to 64 bytes. A filler ends a lap that the next cannot fit.
// Order     Records are read in order, but taken in any. `released` follows the taken ones.
// Crashes   A record exists once `written` passes it, and is gone once it is marked as taken.
//           Each is one store, so a new writer or reader can go on wherever the last one died.
// Trust     Either side takes any bytes: it throws DataLoss or stays within the block.
#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <optional>
#include <string_view>

namespace tfops::rendezvous {

struct Envelope {
  std::string_view key;
  uint64_t addressee = 0;  // The only incarnation of the reader that may have it, or 0 for any.
  uint64_t segment = 0;    // Where the body is, or 0 if it is in the record.
  uint64_t body_size = 0;

  uint64_t inline_size() const { return segment == 0 ? body_size : 0; }
};

class Ring {
 public:
  static constexpr size_t kSmallest = 256;
  // The size of a block that can hold this record.
  static size_t SizeFor(const Envelope& envelope);

 protected:
  struct Cursors {
    alignas(64) std::atomic<uint64_t> written;
    alignas(64) std::atomic<uint64_t> released;
  };

  // The block is aligned to 64 bytes. A zeroed one is an empty ring.
  Ring(char* block, size_t size);
  char* At(uint64_t position) const { return records_ + position % capacity_; }
  uint64_t LeftInLap(uint64_t position) const { return capacity_ - position % capacity_; }
  void CheckCursors(uint64_t behind, uint64_t ahead) const;

  Cursors* cursors_;
  char* records_;
  uint64_t capacity_;
};

class RingWriter : public Ring {
 public:
  RingWriter(char* block, size_t size);

  // Writes all of a record but its body, and returns the place for that; null if it does not fit.
  char* Begin(const Envelope& envelope);
  void Publish();

 private:
  uint64_t released_;  // As last seen. Looking costs a cache miss.
  uint64_t written_;
  uint64_t begun_ = 0;  // The end of the record that is being written.
};

class RingReader : public Ring {
 public:
  // Its views are valid until it is taken.
  struct Record {
    Envelope envelope;
    const char* body;
    uint64_t position;
    uint64_t index;
  };

  RingReader(char* block, size_t size);

  // The next record that nobody has taken.
  std::optional<Record> Next();
  void Take(const Record& record);
  bool AllReadAreTaken() const { return held_.empty(); }
  // Of the records that were read and not taken: their number, and a block that can hold them.
  size_t waiting_count() const { return waiting_count_; }
  size_t SizeForWaiting() const { return sizeof(Cursors) + waiting_bytes_; }

 private:
  struct Held {
    uint64_t end;
    bool taken;
  };

  void ReleaseTaken();

  uint64_t read_;
  std::deque<Held> held_;  // The records from `released` to `read_`.
  uint64_t first_index_ = 0;
  size_t waiting_count_ = 0;
  size_t waiting_bytes_ = 0;
};

}  // namespace tfops::rendezvous
