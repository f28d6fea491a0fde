// What all of a node's databases share: the circumstances of the running command, the rules in force, and observers.
#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "common/base/signal.h"
#include "server/data/keyspace/access_clock.h"
#include "server/data/keyspace/db.h"
#include "server/data/keyspace/key_table.h"

namespace redoubt::server {

struct KeyspaceContext {
  // Set by the dispatcher for each command.
  struct Running {
    bool reading = false;      // Lookups count as hits and misses.
    bool no_touch = false;     // CLIENT NO-TOUCH.
    bool from_stream = false;  // It comes from a primary, the AOF or a slot move.
    bool changed = false;
  };
  Running running;
  UnixMillis now;
  AccessClock clock;

  // While any of these applies to a key, the node does not delete it by itself.
  bool replica = false;
  int write_pauses = 0;   // Each cause adds one, and takes it away again.
  SlotMask frozen_slots;  // Held at the end of a move.
  SlotMask hidden_slots;  // Arriving in a move: also left out of SCAN, KEYS, RANDOMKEY, DBSIZE and INFO.

  bool may_drop() const { return !replica && write_pauses == 0; }
  bool may_drop(Slot slot) const {
    return may_drop() && !frozen_slots[index_of(slot)] && !hidden_slots[index_of(slot)];
  }

  std::uint64_t changes = 0;  // Since the node started.
  struct Stats {
    std::uint64_t hits = 0;
    std::uint64_t misses = 0;
    std::uint64_t expired_keys = 0;
    std::uint64_t expired_fields = 0;
    std::uint64_t evicted_keys = 0;
  };
  Stats stats;
  std::string last_own_key;  // Where why_not_for_stock() looks first.

  Signal<Db&, const Key&> key_changed;
  // Many keys of a database are about to go or to be swapped. `doomed` tells which slots; null means all.
  Signal<Db&, const SlotMask*> keys_leaving;
  Signal<Db&> flushing;                   // By a command, before keys_leaving.
  Signal<const SlotMask&> slots_dropped;  // From database 0.
  Signal<Db&> keys_replaced;              // After a flush, a swap or a load.

  std::uint32_t wanted_events = 0;  // A bit for each Event.
  std::function<void(Db&, const Key&, std::string_view event, Db::Fields)> on_event;
  std::function<void(int db, std::span<const std::string_view> effect)> on_effect;
};

}  // namespace redoubt::server
