// A consumer group: how far it has read, and which delivered entries await acknowledgement.
// - A pending entry belongs to one consumer, which lists it too, or to none once it has been released.
// - Pending entries are also queued by how long they have waited, released ones first, ties in order of arrival.
#pragma once

#include <absl/container/btree_map.h>
#include <absl/container/btree_set.h>

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "common/base/function_ref.h"
#include "common/base/time.h"
#include "server/features/types/stream/stream_id.h"

namespace redoubt::server::stream {

struct Consumer {
  static constexpr UnixMillis kNever = unix_millis(-1);

  std::string_view name;
  UnixMillis seen_at;             // It last tried to read or claim.
  UnixMillis active_at = kNever;  // It last got something.
  absl::btree_set<Id> pending;    // Changed only by its group.
};

struct Pending {
  Consumer* owner;
  UnixMillis delivered_at;  // The epoch, if released.
  std::int64_t deliveries;
  std::uint64_t turn;

  // One more delivery. The highest count marks an entry that has failed for good, so it stays.
  std::int64_t next_delivery() const { return deliveries == INT64_MAX ? deliveries : deliveries + 1; }
};

class ConsumerGroup {
 public:
  using Consumers = std::map<std::string, Consumer, std::less<>>;
  using PendingList = absl::btree_map<Id, Pending>;

  ConsumerGroup() = default;
  ConsumerGroup(const ConsumerGroup& other);
  ConsumerGroup& operator=(const ConsumerGroup&) = delete;

  const Consumers& consumers() const { return consumers_; }
  Consumer* find_consumer(std::string_view name);
  const Consumer* find_consumer(std::string_view name) const;
  Consumer& add_consumer(std::string_view name, UnixMillis now);  // The name must be new.
  void remove_consumer(Consumer& consumer);                       // With its pending entries.

  const PendingList& pending() const { return pending_; }
  const Pending* find_pending(Id id) const;
  std::size_t released_count() const { return released_; }
  // Each of these two creates the pending entry if there is none.
  void assign(Id id, Consumer& owner, UnixMillis delivered_at, std::int64_t deliveries);
  void release(Id id, std::int64_t deliveries);
  bool acknowledge(Id id);

  // Visits released entries, then those delivered no later than `latest`, until `visit` returns false.
  void scan_waiting(UnixMillis latest, FunctionRef<bool(Id)> visit) const;
  void for_each_released(FunctionRef<void(Id)> visit) const;

  std::size_t memory_usage() const;

  Id last_delivered;
  std::optional<std::int64_t> entries_read;  // How many entries were ever added up to last_delivered, if known.

 private:
  using Place = std::pair<UnixMillis, std::uint64_t>;
  static Place place_of(const Pending& entry) {
    return {entry.owner ? entry.delivered_at : UnixMillis::min(), entry.turn};
  }

  void put(Id id, const Pending& entry);
  void unlist(Id id, const Pending& entry);

  Consumers consumers_;
  PendingList pending_;
  absl::btree_map<Place, Id> queue_;
  std::uint64_t turns_ = 0;
  std::size_t released_ = 0;
};

}  // namespace redoubt::server::stream
