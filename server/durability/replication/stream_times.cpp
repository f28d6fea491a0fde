#include "server/durability/replication/stream_times.h"

#include <algorithm>

namespace redoubt::server {

void StreamTimes::add(UnixMillis now) {
  for (; marks_.size() > 1 && marks_[1].start < backlog_.begin(); marks_.pop_front()) notes_.erase(first_++);
  marks_.push_back({backlog_.end(), latest(now)});
  stamped_ = now;
}

void StreamTimes::annotate(std::string note) {
  if (!marks_.empty()) notes_[end() - 1] = std::move(note);
}

std::uint64_t StreamTimes::seal() {
  stamped_ = {};
  return end();
}

UnixMillis StreamTimes::set_apart(UnixMillis now) {
  if (!marks_.empty() && marks_.back().time >= now) ahead_ = now + Millis(1);
  seal();
  return latest(now);
}

UnixMillis StreamTimes::latest(UnixMillis now) const { return ahead_ == now + Millis(1) ? ahead_ : now; }

void StreamTimes::restart() {
  first_ = seal();
  marks_.clear();
  notes_.clear();
  since_ = backlog_.end();
}

const std::string* StreamTimes::note_at(std::uint64_t number) const {
  const auto found = notes_.find(number);
  return found == notes_.end() ? nullptr : &found->second;
}

std::optional<std::uint64_t> StreamTimes::find(ReplOffset offset) const {
  if (offset < std::max(since_, backlog_.begin()) || offset > backlog_.end()) return std::nullopt;
  auto mark = std::ranges::lower_bound(marks_, offset, {}, &Mark::start);
  if (mark != marks_.begin() && (mark == marks_.end() || mark->start > offset)) --mark;
  return first_ + static_cast<std::uint64_t>(mark - marks_.begin());
}

}  // namespace redoubt::server
