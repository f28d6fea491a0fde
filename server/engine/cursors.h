// The cursors that clients hold. A position in an index means something only under this process's hash seed, so a
// cursor that has one also has a tag of the run. One with another tag starts its slot or collection again.
// - Cursors are below 2^53, so they are exact as doubles.
// - Restarts are counted in the cursor, so a scan ends even if each call reaches another node.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "common/base/slot.h"

namespace redoubt::server {

// How far the scan of one slot or collection has come.
struct ScanPlace {
  static constexpr unsigned kMostRestarts = 7;

  std::uint32_t position = 0;
  unsigned restarts = 0;

  bool must_finish() const { return restarts > kMostRestarts; }  // In this reply.
  bool operator==(const ScanPlace&) const = default;
};

class Cursors {
 public:
  explicit Cursors(std::string_view run_id);

  // For HSCAN, SSCAN and ZSCAN. The position has only kMemberPositionBits leading bits.
  std::uint64_t for_members(ScanPlace place) const;
  ScanPlace among_members(std::uint64_t cursor) const;

  // For SCAN, whose cursors also have a slot: see resp::slot_of_cursor(). The position has only position_bits().
  std::uint64_t for_keys(Slot slot, ScanPlace place) const;
  ScanPlace among_keys(std::uint64_t cursor) const;
  static unsigned position_bits(std::size_t keys_in_slot);

 private:
  std::uint64_t tag_;
};

}  // namespace redoubt::server
