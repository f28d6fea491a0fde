#include "common/history/retention.h"

#include <algorithm>
#include <unordered_map>

namespace redoubt::history {
namespace {

using Counts = std::unordered_map<std::string_view, std::uint64_t>;

// The most that each group may keep for all of them to fit in `room`. It is at least 1.
std::uint64_t fair_share(const Counts& counts, std::uint64_t room) {
  std::vector<std::uint64_t> sizes;
  for (const auto& [group, count] : counts) sizes.push_back(count);
  std::ranges::sort(sizes);
  std::size_t groups_left = sizes.size();
  for (const std::uint64_t size : sizes) {
    if (size > room / groups_left) return std::max<std::uint64_t>(1, room / groups_left);
    room -= size;
    --groups_left;
  }
  return sizes.empty() ? 1 : sizes.back();
}

std::optional<Removal> thin_largest_groups(std::span<const SealedPage> pages, std::uint64_t room) {
  Counts counts;
  for (const SealedPage& page : pages) {
    for (const auto& [group, count] : page.label->shares) counts[group] += count;
  }
  const std::uint64_t share = fair_share(counts, room);
  for (const SealedPage& page : pages) {
    Removal removal{page.number};
    for (const auto& [group, count] : page.label->shares) {
      if (counts[group] > share) removal.excess[group] = counts[group] - share;
    }
    if (!removal.excess.empty()) return removal;
  }
  return std::nullopt;
}

}  // namespace

Limits limits_of(Log log) {
  if (log != Log::kFailovers) return {};
  return {.stored_bytes = 48 * 1024 * 1024, .pages = 2800, .fair = true};
}

std::optional<Removal> next_removal(std::span<const SealedPage> pages, const Limits& limits, UnixMillis now) {
  std::uint64_t entries = 0;
  std::size_t bytes = 0;
  for (const SealedPage& page : pages) {
    if (page.label->newest < now - limits.age) return Removal{page.number};
    entries += page.label->count;
    bytes += page.stored_bytes;
  }
  if (pages.empty()) return std::nullopt;
  const Removal oldest{pages.front().number};
  if (pages.size() > limits.pages) return oldest;
  const bool is_too_large = bytes > limits.stored_bytes;
  if (!limits.fair) {
    return is_too_large || entries - pages.front().label->count >= limits.entries ? std::optional(oldest)
                                                                                  : std::nullopt;
  }
  // With a margin, so that each page that is rewritten makes room for many entries.
  if (!is_too_large && entries <= limits.entries + limits.entries / 100) return std::nullopt;
  return thin_largest_groups(pages, std::min(limits.entries, entries - entries / 100)).value_or(oldest);
}

}  // namespace redoubt::history
