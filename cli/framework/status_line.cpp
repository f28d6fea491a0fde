#include "cli/framework/status_line.h"

#include <fmt/core.h>
#include <unistd.h>

#include "common/base/text.h"

namespace redoubt::cli {

StatusLine::StatusLine() : on_terminal_(::isatty(STDERR_FILENO) != 0) {}

StatusLine::~StatusLine() {
  if (on_terminal_) fmt::print(stderr, "\r\033[K");
}

bool StatusLine::is_due() const { return monotonic_now() - shown_ >= (on_terminal_ ? Millis(100) : Seconds(5)); }

void StatusLine::show(std::string_view text) {
  shown_ = monotonic_now();
  on_terminal_ ? fmt::print(stderr, "\r{}\033[K", escape_controls(text))
               : fmt::print(stderr, "{}\n", escape_controls(text));
}

}  // namespace redoubt::cli
