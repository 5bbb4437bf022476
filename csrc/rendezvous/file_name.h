// The names of a channel's files: "ring-0-1-7" is the seventh ring from task 0 to task 1.
#pragma once

#include <cinttypes>
#include <cstdio>
#include <string>
#include <vector>

#include "base/error.h"
#include "rendezvous/ring.h"
#include "rendezvous/system.h"

namespace tfops::rendezvous {

inline constexpr char kRingFile[] = "ring";
inline constexpr char kSegmentFile[] = "segment";
inline constexpr char kDraftFile[] = "draft";  // A shrunken ring, until it is whole.

struct FileName {
  const char* kind;
  int sender;
  int receiver;
  uint64_t number = 0;

  FileName With(uint64_t other_number) const { return {kind, sender, receiver, other_number}; }
  std::string text() const { return Concat(kind, "-", sender, "-", receiver, "-", number); }
};

inline std::vector<FileName> ListFiles(const Folder& folder, const char* kind) {
  const std::string prefix = Concat(kind, "-");
  std::vector<FileName> files;
  for (const std::string& name : folder.List()) {
    FileName file = {kind, 0, 0};
    if (name.compare(0, prefix.size(), prefix) == 0 &&
        std::sscanf(name.c_str() + prefix.size(), "%4d-%4d-%19" SCNu64, &file.sender,
                    &file.receiver, &file.number) == 3) {
      files.push_back(file);
    }
  }
  return files;
}

// For a ring that the roster says exists.
inline Mapping OpenRing(const Folder& folder, const FileName& name) {
  Mapping mapping = folder.Open(name.text(), Ring::kSmallest);
  if (!mapping) {
    folder.FailIfRemoved();
    Fail(Code::kDataLoss, folder.path(), "/", name.text(), " is missing or cut short");
  }
  return mapping;
}

}  // namespace tfops::rendezvous
