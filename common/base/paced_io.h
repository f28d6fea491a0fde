// Writes and frees large files a little at a time. A disk serves its queue in order, so a small sync beside them, such
// as a sentinel's vote, would otherwise wait for all of it.
#pragma once

#include <cstdint>
#include <string_view>

#include "common/base/disk.h"

namespace redoubt {

// Fills a new file. The disk works on one step while the caller makes the next, and never has more than two.
// Takes no lock, so a forked child may use it.
class PacedWriter {
 public:
  static constexpr std::uint64_t kStepBytes = 1 << 20;
  // Anyone's sync empties the disk's own cache, so little may gather there either.
  static constexpr std::uint64_t kSyncBytes = 8 * kStepBytes;

  explicit PacedWriter(File& file) : file_(file) {}
  Status write(std::string_view bytes);  // The caller still syncs the file at the end.

 private:
  File& file_;
  std::uint64_t size_ = 0;
};

constexpr std::uint64_t kFreeingStepBytes = 16 << 20;

// Frees all but the last step of an abandoned file, which is open for writing. Any other is left as it is: a backup may
// be reading it, or have linked to it. Blocks for as long as that takes.
void shrink_if_abandoned(File& file);

}  // namespace redoubt
