// Reads LevelDB's table format, which holds the index of a checkpoint.
//
//   file     data blocks, a block of filters, a block that lists the data blocks, the footer
//   footer   48 bytes: the places of those last two blocks, padding, and a magic number
//   place    offset and size, as varints. After the block come its compression and a masked CRC
//   block    entries, the offsets of some of them as uint32, and how many offsets there are
//   entry    three varints, and then the rest of the key and the value. They give how many bytes
//            the key shares with the one before, how many it adds, and the size of the value
#pragma once

#include <string_view>

#include "base/tensor.h"

namespace tfops {

// The keys, in ascending order, and their values, as strings of shape [count, 2]. Throws DataLoss
// if the file is damaged, or if it unpacks to more than `longest` bytes.
Tensor ReadSortedTable(std::string_view file, uint64_t longest);

}  // namespace tfops
