#include "cli/backup/progress.h"

#include <fmt/core.h>
#include <unistd.h>

#include "common/base/text.h"

namespace redoubt::cli {

Progress::Progress(std::string label, std::uint64_t total_bytes)
    : label_(escape_controls(label)), total_(total_bytes), on_terminal_(::isatty(STDERR_FILENO) != 0) {
  show();
}

Progress::~Progress() {
  if (on_terminal_) fmt::print(stderr, "\r\033[K");
}

void Progress::advance(std::uint64_t bytes) {
  done_ += bytes;
  if (monotonic_now() - shown_ >= (on_terminal_ ? Millis(100) : Seconds(5))) show();
}

void Progress::show() {
  shown_ = monotonic_now();
  std::string line = label_;
  if (done_ > 0) line += fmt::format(": {:.1f} MB", static_cast<double>(done_) / 1e6);
  if (done_ > 0 && total_ > 0) line += fmt::format(", {}%", done_ * 100 / total_);
  on_terminal_ ? fmt::print(stderr, "\r{}\033[K", line) : fmt::print(stderr, "{}\n", line);
}

}  // namespace redoubt::cli
