// A table that is filled once. The map is built aside and published with one atomic exchange, so
// there is no lock, and a failed initialisation leaves nothing behind.
#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <string>

#include "base/error.h"
#include "lookup/file_stamp.h"
#include "lookup/table.h"

namespace tfops {

// Where entries come from, for errors. With no filename, they are not the lines of a file.
struct TextSource {
  std::string filename;
  int64_t skipped_lines = 0;
};

class StaticTable final : public Table {
 public:
  StaticTable(DType key_dtype, DType value_dtype) : Table(key_dtype, value_dtype, {}, {}) {}

  // A table over a file's entries and index, both borrowed. Neither is read, or trusted, yet.
  StaticTable(const Tensor& keys, const Tensor& values, const MapImage& image, FileStamp stamp);
  ~StaticTable() override { delete map_.load(); }

  // Takes two vectors.
  void Initialize(const Tensor& keys, const Tensor& values, const TextSource& source = {});

  MapImage Image() const { return InitializedMap(Code::kAborted).image(); }

  int64_t Size() const override;
  Tensor Find(const Tensor& keys, const Tensor& default_value, Tensor* found) const override;
  // As Find, for a task of the pool. A worker must not open a KernelScope, as it has no GIL.
  Tensor FindInTask(const Tensor& keys, const Tensor& default_value, Tensor* found = nullptr) const;
  void Insert(const Tensor& keys, const Tensor& values) override;
  void Accumulate(const Tensor& keys, const Tensor& deltas) override;
  void Remove(const Tensor& keys) override;
  void Import(const Tensor& keys, const Tensor& values) override;
  Entries Export() const override;

 private:
  void Fill(const Tensor& keys, const Tensor& values, const TextSource& source);
  void Publish(std::unique_ptr<const Map> map, const std::string& source);
  const Map& InitializedMap(Code otherwise) const;

  std::atomic<const Map*> map_{nullptr};
  std::optional<Entries> stored_;
  FileStamp stamp_;
};

}  // namespace tfops
