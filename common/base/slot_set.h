// A set of slots. Its ranges are sorted, and neither overlap nor touch, so equal sets compare equal.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/result.h"
#include "common/base/slot.h"

namespace redoubt {

struct SlotRange {
  Slot first{};
  Slot last{};  // Included.

  std::size_t size() const { return index_of(last) - index_of(first) + 1; }
  bool operator==(const SlotRange&) const = default;
};

class SlotSet {
 public:
  SlotSet() = default;
  static SlotSet all() { return range(0, kSlotCount - 1); }
  static SlotSet range(std::size_t first, std::size_t last);
  // "0-8191,9000". Parts may overlap, come in any order and have spaces around them. Blank text is the empty set.
  static Result<SlotSet> parse(std::string_view text);

  bool empty() const { return ranges_.empty(); }
  std::size_t size() const;
  bool contains(Slot slot) const;
  bool contains(const SlotSet& other) const { return (other - *this).empty(); }
  bool intersects(const SlotSet& other) const { return !(*this & other).empty(); }
  std::span<const SlotRange> ranges() const { return ranges_; }
  std::vector<Slot> slots() const;
  SlotSet lowest(std::size_t count) const;
  SlotSet highest(std::size_t count) const;

  void add(Slot slot) { add({slot, slot}); }
  void add(SlotRange range);

  friend SlotSet operator|(SlotSet left, const SlotSet& right);
  friend SlotSet operator-(const SlotSet& left, const SlotSet& right);
  friend SlotSet operator&(const SlotSet& left, const SlotSet& right) { return left - (left - right); }
  bool operator==(const SlotSet&) const = default;

 private:
  std::vector<SlotRange> ranges_;
};

// The form that SlotSet::parse() reads.
std::string to_string(const SlotSet& slots);

}  // namespace redoubt
