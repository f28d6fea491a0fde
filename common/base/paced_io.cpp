#include "common/base/paced_io.h"

namespace redoubt {

Status PacedWriter::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const std::string_view piece = bytes.substr(0, kStepBytes - size_ % kStepBytes);
    TRY(file_.write(piece));
    bytes.remove_prefix(piece.size());
    size_ += piece.size();
    if (size_ % kStepBytes != 0) break;
    file_.start_writeback(size_ - kStepBytes);
    TRY(size_ % kSyncBytes == 0 ? file_.sync_data() : file_.await_writeback(size_ - kStepBytes));
  }
  return {};
}

void shrink_if_abandoned(File& file) {
  std::uint64_t size = file.size();
  if (size <= kFreeingStepBytes || !file.is_abandoned()) return;
  while (size > kFreeingStepBytes) {
    size -= kFreeingStepBytes;
    // Without the sync, a journalling file system would gather the steps and discard their blocks all at once.
    if (!file.truncate(size) || !file.sync_data()) return;
  }
}

}  // namespace redoubt
