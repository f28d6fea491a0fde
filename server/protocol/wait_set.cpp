#include "server/protocol/wait_set.h"

#include <algorithm>

#include "common/base/check.h"

namespace redoubt::server {

using namespace topology;

void WaitSet::see(const Group& group) {
  revision_ = group.revision;
  record_ = group.in_sync;
  std::erase(record_, group.primary);
  for (const Member& member : record_) {
    if (find(member) == nullptr) entries_.push_back({.member = member});
  }
  for (Entry& entry : entries_) {
    const bool recorded = group.is_in_sync(entry.member);
    if (entry.recorded && !recorded) entry.wanted = false;
    entry.recorded = recorded;
  }
  std::erase_if(entries_, [&](const Entry& entry) { return !entry.wanted && !may_be_recorded(entry); });
  check_contains_record();
}

void WaitSet::begin_waiting(const Member& member, ReplOffset marker) {
  if (!contains(member.node)) entries_.push_back({.member = member, .entry_marker = marker});
}

void WaitSet::confirm(const Member& member, ReplOffset offset) {
  Entry* entry = find(member);
  if (entry == nullptr) return;
  REDOUBT_CHECK(offset >= entry->confirmed);
  entry->confirmed = offset;
}

void WaitSet::forget_confirmations(const Member& member) {
  if (Entry* entry = find(member)) entry->confirmed = {};
}

void WaitSet::set_wanted(const Member& member, bool wanted) {
  Entry* entry = find(member);
  if (entry == nullptr) return;
  entry->wanted = wanted;
  if (!wanted && !may_be_recorded(*entry)) entries_.erase(entries_.begin() + (entry - entries_.data()));
  check_contains_record();
}

std::optional<WaitSet::Request> WaitSet::next_request(const Group& group) {
  // Drops go first, since replies are waiting for them.
  for (const Entry& entry : entries_) {
    if (!entry.wanted) return DropInSync{group.name, group.epoch, revision_, entry.member.node};
  }
  for (Entry& entry : entries_) {
    if (entry.recorded || entry.confirmed < entry.entry_marker) continue;
    entry.add_asked_for = revision_;
    return AddInSync{group.name, group.epoch, revision_, entry.member};
  }
  return std::nullopt;
}

bool WaitSet::all_confirmed(ReplOffset marker) const {
  return std::ranges::all_of(entries_, [&](const Entry& entry) { return entry.confirmed >= marker; });
}

bool WaitSet::contains(const NodeId& node) const {
  return std::ranges::any_of(entries_, [&](const Entry& entry) { return entry.member.node == node; });
}

std::size_t WaitSet::recorded() const { return std::ranges::count(entries_, true, &Entry::recorded); }

WaitSet::Entry* WaitSet::find(const Member& member) {
  const auto found = std::ranges::find(entries_, member, &Entry::member);
  return found == entries_.end() ? nullptr : &*found;
}

bool WaitSet::may_be_recorded(const Entry& entry) const {
  return entry.recorded || (entry.add_asked_for && revision_ <= *entry.add_asked_for);
}

void WaitSet::check_contains_record() {
  for (const Member& member : record_) {
    const Entry* entry = find(member);
    REDOUBT_CHECK(entry != nullptr && entry->recorded);
  }
}

}  // namespace redoubt::server
