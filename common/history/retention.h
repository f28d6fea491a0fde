// What a log drops once it is too old or too large. No clock, socket or disk.
#pragma once

#include <map>
#include <span>

#include "common/history/log.h"

namespace redoubt::history {

struct Limits {
  Millis age = std::chrono::days(90);
  std::uint64_t entries = 100'000;
  std::size_t stored_bytes = 16 * 1024 * 1024;
  std::size_t pages = 700;
  bool fair = false;  // The groups with the most entries make room, instead of the oldest entries.

  // Sizes before compression.
  std::size_t head_bytes = 16 * 1024;   // A head that outgrows this keeps only the newer half.
  std::size_t batch_bytes = 16 * 1024;  // Taken in at one time.
  std::size_t page_bytes = 96 * 1024;   // A page is sealed at this size, or at a third of it as stored.
};

Limits limits_of(Log log);

struct SealedPage {
  std::uint64_t number = 0;
  std::size_t stored_bytes = 0;
  const Label* label = nullptr;
};

struct Removal {
  std::uint64_t page = 0;
  // How many of each group's oldest entries go. If this is empty, the whole page does.
  std::map<std::string, std::uint64_t, std::less<>> excess;
};

// `pages` are oldest first.
std::optional<Removal> next_removal(std::span<const SealedPage> pages, const Limits& limits, UnixMillis now);

}  // namespace redoubt::history
