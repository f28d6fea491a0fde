// When each part of the backlog was written, for a continuous backup. A replica keeps this too, so that a backup can go
// on from it after a failover. Marks are numbered, never fall inside a transaction, and go when their bytes do.
#pragma once

#include <deque>
#include <optional>
#include <string>

#include "common/base/buffer_memory.h"
#include "server/durability/replication/backlog.h"

namespace redoubt::server {

class StreamTimes {
 public:
  struct Mark {
    ReplOffset start;
    UnixMillis time;
  };

  explicit StreamTimes(const Backlog& backlog) : backlog_(backlog), since_(backlog.end()) {}

  // What the backlog gains next ran at this time.
  void stamp(UnixMillis now) {
    if (now != stamped_) add(now);
  }
  // Says something of the data as it is once the latest mark's writes have run.
  void annotate(std::string note);
  // Later writes get a new mark. Returns its number.
  std::uint64_t seal();
  // Gives the next write a time above those before it, even within one millisecond, and returns that.
  UnixMillis set_apart(UnixMillis now);
  void restart();  // As the backlog has.

  std::uint64_t end() const { return first_ + marks_.size(); }
  const Mark& at(std::uint64_t number) const { return marks_[number - first_]; }
  const std::string* note_at(std::uint64_t number) const;
  UnixMillis latest(UnixMillis now) const;  // No write so far has a later time.
  // The first mark that tells of the bytes from `offset` on. Nothing unless all of those are kept, with their times.
  std::optional<std::uint64_t> find(ReplOffset offset) const;

 private:
  void add(UnixMillis now);

  const Backlog& backlog_;
  ReplOffset since_;
  std::deque<Mark, buffer::Allocator<Mark>> marks_;
  std::uint64_t first_ = 0;
  buffer::Map<std::uint64_t, std::string> notes_;
  UnixMillis stamped_;
  UnixMillis ahead_;  // A time that has been given before the clock reached it.
};

}  // namespace redoubt::server
