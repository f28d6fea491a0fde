// Which moments an archive can restore, and from which objects. No clock, socket or disk.
// A moment is restorable if every slot is claimed then by a group whose data can be rebuilt. Each slot comes from
// exactly one such group, so no key comes back twice.
#pragma once

#include <optional>
#include <vector>

#include "clusterd/backups/archive.h"
#include "common/backup/records.h"

namespace redoubt::clusterd::backups {

struct Span {
  UnixMillis from;
  UnixMillis to;  // Included.

  bool operator==(const Span&) const = default;
};

// The bytes of one segment that lie in [from, until) of the stream.
struct Slice {
  std::string object;
  std::uint64_t bytes;
  topology::ReplOffset start;  // Of the segment.
  topology::ReplOffset from;
  topology::ReplOffset until;
};

// Goes through a segment's records in order, and yields the bytes that are to be replayed.
class SliceCutter {
 public:
  SliceCutter(const Slice& slice, UnixMillis at) : slice_(slice), at_(at), offset_(number(slice.start)) {}

  std::string_view take(const backup::Record& record);
  bool has_passed_the_moment() const { return has_passed_; }  // Then later slices are not replayed either.

 private:
  const Slice& slice_;
  UnixMillis at_;
  std::uint64_t offset_;
  bool has_passed_ = false;
};

struct Piece {
  Snapshot snapshot;
  std::vector<Slice> slices;  // Their writes that ran no later than the plan's moment are replayed onto it.
  SlotSet slots;
};

struct RestorePlan {
  UnixMillis at;
  std::vector<Piece> pieces;
  std::shared_ptr<const Manifest> manifest;  // For the users, the settings and the shape.
  Millis spread{};                           // Between the pieces' moments, apart from their hosts' clocks.
};

std::vector<Span> restorable_spans(const Archive& archive);  // In order, and apart.
std::optional<UnixMillis> nearest_moment(const std::vector<Span>& spans, UnixMillis at);
RestorePlan plan_for_backup(const std::shared_ptr<const Manifest>& manifest);  // It must be whole.
// The error names the nearest moment that can be restored, and any damage.
Result<RestorePlan> plan_for_moment(const Archive& archive, UnixMillis at);
Result<RestorePlan> plan_for(const Archive& archive, const topology::RestoreOrder& order);

}  // namespace redoubt::clusterd::backups
