// Moves what has happened from the outboxes into the history's own keys, and then trims the topology's outbox.
// The first-ranked sentinel does so, one write at a time. It leaves each event alone until its failover is over.
#pragma once

#include <deque>
#include <map>
#include <tuple>

#include "common/history/keeper.h"
#include "sentinel/store/store.h"

namespace redoubt::sentinel {

class Archiver {
 public:
  Archiver(Io& io, Store& store);

 private:
  // All that the next write depends on, but for the writes of another sentinel.
  using Inputs = std::tuple<EventId, EventId, Version, std::chrono::sys_time<std::chrono::minutes>>;

  void review();
  void note_events();
  EventId settled(history::Log log) const;
  bool keep(history::Keeper& keeper);
  bool trim();
  void submit(Request request);

  Io& io_;
  Store& store_;
  Alarm alarm_;
  std::vector<history::Keeper> keepers_;
  std::size_t turn_ = 0;
  std::deque<std::pair<Instant, EventId>> sightings_;  // When the latest event was first seen to be each of these.
  std::optional<Inputs> idle_at_;
  bool writing_ = false;
  std::map<history::Log, std::string> complaints_;
};

}  // namespace redoubt::sentinel
