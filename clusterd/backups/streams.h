// How an archive's pages and snapshots join up, for each group. No clock, socket or disk. It points into the archive.
#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "clusterd/backups/archive.h"
#include "common/base/function_ref.h"

namespace redoubt::clusterd::backups {

// The part of a page that lies between damaged segments, which is usually all of it.
struct Stretch {
  const Page* page;
  std::size_t first_segment;
  std::size_t end_segment;
  UnixMillis from;
  UnixMillis to;
  topology::ReplOffset kept_end;  // Short of its end if a later primary lacked the rest.
  const Stretch* previous = nullptr;

  topology::ReplOffset start() const { return page->offset_before(first_segment); }
  topology::ReplOffset end() const { return page->offset_before(end_segment); }
};

// A snapshot, and the stretches that lead on from it, oldest first.
struct Lineage {
  struct Link {
    const Stretch* stretch;
    topology::ReplOffset until;
  };

  const Manifest* manifest;  // Null for an empty start.
  const Snapshot* snapshot;
  std::vector<Link> links;
};

class Streams {
 public:
  explicit Streams(const Archive& archive);

  const std::deque<Stretch>& stretches() const { return stretches_; }
  // From the newest snapshot that is not later than `at`.
  std::optional<Lineage> lineage(const Stretch& last, UnixMillis at) const;
  // The first of the stretch's moments that has a lineage.
  std::optional<UnixMillis> earliest(const Stretch& stretch) const;
  bool can_restore_end_of(const Page& page) const;

 private:
  struct Base {
    const Manifest* manifest;
    const Snapshot* snapshot;
  };

  void split(const Archive& archive, const Page& page);
  void link();
  // Newest first, until `visit` returns true.
  void walk(const Stretch& last, FunctionRef<bool(const Base&, const std::vector<Lineage::Link>&)> visit) const;

  std::deque<Stretch> stretches_;
  std::map<topology::GroupId, std::vector<Base>> bases_;  // Newest first.
};

}  // namespace redoubt::clusterd::backups
