// Shows long work on standard error: one line that updates on a terminal, otherwise a line every few seconds.
#pragma once

#include <string_view>

#include "common/base/time.h"

namespace redoubt::cli {

class StatusLine {
 public:
  StatusLine();
  StatusLine(const StatusLine&) = delete;
  ~StatusLine();

  bool is_due() const;
  void show(std::string_view text);
  void show_if_due(std::string_view text) {
    if (is_due()) show(text);
  }

 private:
  bool on_terminal_;
  Instant shown_ = monotonic_now();
};

}  // namespace redoubt::cli
