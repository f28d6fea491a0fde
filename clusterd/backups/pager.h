// Cuts what one group's taps give into segments and pages. No clock, socket or disk.
// Only what the group has confirmed goes into a segment, so a segment never ends inside a transaction.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "clusterd/backups/archive.h"
#include "common/backup/records.h"

namespace redoubt::clusterd::backups {

// What is to be stored next: the page's last segment, unless it is empty, and then the page.
struct Cut {
  Page page;
  std::string segment;
  bool has_base = false;  // A snapshot leads up to its end.
};

class Pager {
 public:
  // `last` is the group's newest stored page, if it has one, and `has_base` whether its end can be restored.
  Pager(Subject subject, topology::GroupId group, const Page* last, bool has_base, std::function<std::string()> new_id);

  std::optional<backup::StreamPlace> resume_point() const;
  // Returns whether there is a gap: the stream had begun, and does not go on.
  bool on_opening(const backup::TapOpening& opening);
  Status on_record(const backup::Record& record);  // After a failure the stream must begin anew.
  void on_snapshot(const backup::StreamPlace& place);
  void forget_base() { has_base_ = false; }

  bool needs_base() const { return !has_base_ && !base_; }
  bool wants_cut() const;  // Before the next one is due.
  // Nothing if the page has not grown. With `is_last` the tap has ended, and what it left unconfirmed is dropped.
  std::optional<Cut> cut(bool is_last);

 private:
  void turn_page(backup::StreamPlace start);
  Status keep(UnixMillis through);
  bool has_reached_base() const { return base_ && kept_end_ >= base_->offset; }

  const std::function<std::string()> new_id_;
  Page page_;  // It has no claims until the stream has begun.
  bool is_stored_ = false;
  bool has_grown_ = false;
  bool has_base_;
  std::optional<backup::StreamPlace> base_;  // Of a snapshot that the stored stream has yet to reach.
  topology::ReplOffset last_gap_{};          // Where it ended.

  std::string records_;
  std::size_t kept_size_ = 0;
  topology::ReplOffset end_{};
  topology::ReplOffset kept_end_{};
  bool has_writes_ = false;
  UnixMillis time_;
  std::vector<ClaimsChange> new_claims_;
};

}  // namespace redoubt::clusterd::backups
