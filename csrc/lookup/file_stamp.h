// Tells whether the file that a table maps has been overwritten in place.
#pragma once

#include <cstring>
#include <string>

#include "base/error.h"

namespace tfops {

// A place in a mapped file whose bytes tell that file from any other, and what it held at first.
// A table that maps no file has no bytes.
struct FileStamp {
  // Comes before a read, which could pass the end of a shorter file, and again after it.
  void Check() const {
    if (!bytes.empty() && std::memcmp(place, bytes.data(), bytes.size()) != 0) FailOverwritten();
  }

  [[noreturn, gnu::cold]] static void FailOverwritten() {
    Fail(Code::kDataLoss,
         "the file that this table maps was overwritten; load it again, and next time replace it "
         "with `mv` and not with `cp`");
  }

  const char* place = nullptr;
  std::string bytes;
};

}  // namespace tfops
