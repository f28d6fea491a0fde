#pragma once

#include <cstdint>
#include <string>

#include "cli/framework/status_line.h"

namespace redoubt::cli {

// Shows how many bytes of some long work are done.
class Progress {
 public:
  explicit Progress(std::string label, std::uint64_t total_bytes = 0);  // 0 if the total is unknown.

  void advance(std::uint64_t bytes);

 private:
  std::string label_;
  std::uint64_t total_;
  std::uint64_t done_ = 0;
  StatusLine line_;
};

}  // namespace redoubt::cli
