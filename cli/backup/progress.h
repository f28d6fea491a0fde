#pragma once

#include <cstdint>
#include <string>

#include "common/base/time.h"

namespace redoubt::cli {

// Shows long work on standard error: one line that updates on a terminal, otherwise a line every few seconds.
class Progress {
 public:
  explicit Progress(std::string label, std::uint64_t total_bytes = 0);  // 0 if the total is unknown.
  Progress(const Progress&) = delete;
  ~Progress();

  void advance(std::uint64_t bytes);

 private:
  void show();

  std::string label_;
  std::uint64_t total_;
  std::uint64_t done_ = 0;
  bool on_terminal_;
  Instant shown_;
};

}  // namespace redoubt::cli
