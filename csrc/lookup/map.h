// The engine under every kind of table: an index and a value store, fed with whole tensors.
//
// Inputs    The table has checked dtypes and shapes. Every element of `keys` is one key.
// Threads   Const methods may overlap; the others run alone. The owning table holds the lock.
// Failure   Insert and Remove apply a whole batch or, if they throw, none of it.
#pragma once

#include <cstdint>
#include <optional>

#include "base/tensor.h"
#include "lookup/key_index.h"
#include "lookup/value_store.h"

namespace tfops {

struct Entries {
  Tensor keys;
  Tensor values;
};

// The memory of a map of scalars. docs/file-format.md describes it: change that and the index's
// version in tfops/_storage/stored_table.py with any change to a layout or a hash.
struct MapImage {
  IndexImage index;
  std::string_view values;
};

class Map {
 public:
  Map(DType key_dtype, DType value_dtype, const Shape& value_shape);

  // Uses an image of `size` entries in place. Only Find may be called.
  Map(DType key_dtype, DType value_dtype, const MapImage& image, int64_t size);

  MapImage image() const { return {index_.image(), values_.image()}; }

  int64_t size() const { return index_.size(); }

  // `mask`, unless null, gets whether each key is present.
  Tensor Find(const Tensor& keys, const Defaults& defaults, Shape result_shape,
              bool* mask = nullptr) const;

  // The last of several equal keys wins.
  void Insert(const Tensor& keys, const Tensor& values);

  // Adds each row to its key's, in order. An absent key starts from zeros.
  void Accumulate(const Tensor& keys, const Tensor& deltas);

  // Fills an empty map that will not change again, so it is sized for reading. Returns the
  // position of the first key that repeats with another value, if there is one.
  std::optional<int64_t> FillOnce(const Tensor& keys, const Tensor& values);

  // Gives memory back once nearly all entries are gone.
  void Remove(const Tensor& keys);

  // Keys as [size], and values as [size] + value_shape.
  Entries Export() const;

  // Whether the two map the same keys to the same scalars. Here NaN equals NaN.
  bool SameEntries(const Map& other) const;

 private:
  // Makes room, and then calls visit(i, payload&, is_new) for each key, equal ones in order.
  template <class Visit>
  void Upsert(const Tensor& keys, const Tensor& values, Visit visit);

  int64_t CountAbsent(const Tensor& keys) const;

  // At least the number of absent keys. A batch that starts with mostly absent ones counts whole.
  int64_t BoundAbsent(const Tensor& keys) const;

  // At least the number of entries that `keys` would add. It is a close bound only if more than
  // `spare` may be needed, since updates and repeats must not grow the index.
  int64_t BoundNewKeys(const Tensor& keys, int64_t spare) const;

  void Shrink() noexcept;

  DType key_dtype_;
  Shape value_shape_;
  KeyIndex index_;
  ValueStore values_;
  int64_t peak_size_ = 0;  // The most entries that a Remove has met.
};

}  // namespace tfops
