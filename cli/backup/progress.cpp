#include "cli/backup/progress.h"

#include <fmt/core.h>

namespace redoubt::cli {

Progress::Progress(std::string label, std::uint64_t total_bytes) : label_(std::move(label)), total_(total_bytes) {
  line_.show(label_);
}

void Progress::advance(std::uint64_t bytes) {
  done_ += bytes;
  if (!line_.is_due()) return;
  const std::string share = total_ > 0 ? fmt::format(", {}%", done_ * 100 / total_) : "";
  line_.show(fmt::format("{}: {:.1f} MB{}", label_, static_cast<double>(done_) / 1e6, share));
}

}  // namespace redoubt::cli
