#include "common/base/slot_set.h"

#include <algorithm>

#include "common/base/split.h"
#include "common/base/text.h"

namespace redoubt {
namespace {

constexpr Slot slot_at(std::size_t index) { return static_cast<Slot>(index); }

Result<Slot> parse_slot(std::string_view text) {
  const auto number = parse_integer(trim(text));
  if (!number || *number < 0 || *number >= static_cast<std::int64_t>(kSlotCount)) {
    return error("{} is not a slot: slots are 0 to {}", quote(trim(text).substr(0, 32)), kSlotCount - 1);
  }
  return slot_at(static_cast<std::size_t>(*number));
}

Result<SlotRange> parse_range(std::string_view text) {
  const std::size_t dash = text.find('-', 1);
  const Slot first = TRY(parse_slot(text.substr(0, dash)));
  const Slot last = dash == std::string_view::npos ? first : TRY(parse_slot(text.substr(dash + 1)));
  if (last < first) return error("the slot range {}-{} ends before it starts", index_of(first), index_of(last));
  return SlotRange{first, last};
}

}  // namespace

SlotSet SlotSet::range(std::size_t first, std::size_t last) {
  REDOUBT_CHECK(first <= last);
  REDOUBT_CHECK(last < kSlotCount);
  SlotSet set;
  set.add({slot_at(first), slot_at(last)});
  return set;
}

Result<SlotSet> SlotSet::parse(std::string_view text) {
  SlotSet set;
  if (trim(text).empty()) return set;
  for (std::size_t start = 0; start <= text.size();) {
    const std::size_t end = std::min(text.find(',', start), text.size());
    set.add(TRY(parse_range(trim(text.substr(start, end - start)))));
    start = end + 1;
  }
  return set;
}

std::size_t SlotSet::size() const {
  std::size_t count = 0;
  for (const SlotRange& range : ranges_) count += range.size();
  return count;
}

bool SlotSet::contains(Slot slot) const {
  const auto found = std::ranges::lower_bound(ranges_, slot, {}, &SlotRange::last);
  return found != ranges_.end() && found->first <= slot;
}

std::vector<Slot> SlotSet::slots() const {
  std::vector<Slot> listed;
  for (const SlotRange& range : ranges_) {
    for (std::size_t index = index_of(range.first); index <= index_of(range.last); ++index) {
      listed.push_back(slot_at(index));
    }
  }
  return listed;
}

SlotSet SlotSet::lowest(std::size_t count) const {
  SlotSet taken;
  for (const SlotRange& range : ranges_) {
    if (count == 0) break;
    const std::size_t part = std::min(count, range.size());
    taken.ranges_.push_back({range.first, slot_at(index_of(range.first) + part - 1)});
    count -= part;
  }
  return taken;
}

SlotSet SlotSet::highest(std::size_t count) const { return *this - lowest(size() - std::min(count, size())); }

void SlotSet::add(SlotRange range) {
  const auto first = std::ranges::partition_point(
      ranges_, [&](const SlotRange& held) { return index_of(held.last) + 1 < index_of(range.first); });
  auto end = first;
  for (; end != ranges_.end() && index_of(end->first) <= index_of(range.last) + 1; ++end) {
    range = {std::min(range.first, end->first), std::max(range.last, end->last)};
  }
  ranges_.insert(ranges_.erase(first, end), range);
}

SlotSet operator|(SlotSet left, const SlotSet& right) {
  for (const SlotRange& range : right.ranges_) left.add(range);
  return left;
}

SlotSet operator-(const SlotSet& left, const SlotSet& right) {
  SlotSet kept;
  for (const SlotRange& range : left.ranges_) {
    std::size_t next = index_of(range.first);
    auto cut = std::ranges::lower_bound(right.ranges_, range.first, {}, &SlotRange::last);
    for (; cut != right.ranges_.end() && cut->first <= range.last; ++cut) {
      if (next < index_of(cut->first)) kept.ranges_.push_back({slot_at(next), slot_at(index_of(cut->first) - 1)});
      next = index_of(cut->last) + 1;
    }
    if (next <= index_of(range.last)) kept.ranges_.push_back({slot_at(next), range.last});
  }
  return kept;
}

std::string to_string(const SlotSet& slots) {
  std::string text;
  for (const SlotRange& range : slots.ranges()) {
    if (!text.empty()) text += ',';
    text += std::to_string(index_of(range.first));
    if (range.last != range.first) text += '-' + std::to_string(index_of(range.last));
  }
  return text;
}

}  // namespace redoubt
