// Every decision of a managed primary during one epoch. No clock, socket or disk.
// Feed it events; after each, act on released(), abandoned() and request(), and ask admit() again for what waits.
// - In `sync`, a batch is released only when the whole wait set has confirmed a marker written after it, and, if it
//   wrote, while the record lists enough holders.
// - A replica is dropped when it is silent for down_after, or that far behind holders enough to do without it, or
//   sooner as quick_drop.h allows. One that is dropped again soon must keep up for a while before it is taken back.
// - Nothing is served, and no replica fed, until the leases that this node granted to an earlier primary have run out.
// - A term is never told that it is over. Its owner destroys it, and closes the clients whose output it still held.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "common/base/time.h"
#include "server/protocol/fence.h"
#include "server/protocol/leases.h"
#include "server/protocol/pulse.h"
#include "server/protocol/quick_drop.h"
#include "server/protocol/role.h"
#include "server/protocol/wait_set.h"

namespace redoubt::server {

class PrimaryTerm {
 public:
  // The commands whose output is held together. Numbers rise, from 1.
  enum class Batch : std::uint64_t {};
  enum class Access { kRead, kWrite };
  enum class Admission { kRun, kWait, kTooFewHolders, kFenced };
  using Request = std::variant<topology::AddInSync, topology::DropInSync, topology::CompleteSwitchover>;

  class Stream {
   public:
    virtual ~Stream() = default;
    // Past the effects of every command that has run.
    virtual topology::ReplOffset end() = 0;
    // Appends something that replicas confirm, and returns the new end. It is sent only after the event at hand.
    virtual topology::ReplOffset write_marker() = 0;
    // Messages that were held with the replies have yet to be appended.
    virtual bool has_more() { return false; }
    virtual BootTime since_boot() = 0;
  };

  // Views must name this node as the primary, all in the same epoch.
  PrimaryTerm(const topology::NodeView& view, Stream& stream, Instant now, Instant serves_from = {});
  void on_view(const topology::NodeView& view, Instant now);
  // Call every tick_period(), and after quick_tick() while there is one. Only timeouts and leases depend on it.
  void on_tick(Instant now);
  Micros tick_period() const;
  std::optional<Micros> quick_tick(Instant now) const;

  // For a data command. If it is a write and the answer is kRun, the present batch counts as one that wrote.
  Admission admit(Access access, Instant now);
  void on_batch_end(Batch batch, Instant now);
  // For a read that has just run: whether no other node can have become the primary yet. Asking keeps leases running.
  bool has_leases(BootTime now);

  void on_confirmation(const Confirmation& confirmation, Instant now);
  // A replica has this much of the stream, which may end inside a write. It proves nothing but that it is alive.
  void on_reading(const topology::Member& member, topology::ReplOffset received, Instant now);
  void on_replica_lost(const topology::Member& member, Instant now);
  void on_contacts(std::span<const Contact> contacts, Instant now);
  void on_sentinel_heard(const topology::SentinelId& sentinel, Instant when);
  // While this is false the term works to get the node dropped; ask again after each view.
  bool prepare_full_copy(const topology::NodeId& node, Instant now);

  // The output of batches up to this one may leave, once the clients of those up to abandoned() have been closed.
  Batch released() const { return released_; }
  Batch abandoned() const { return abandoned_; }
  // To be sent to a sentinel, again and again, until it changes. request_number() rises when it does.
  const std::optional<Request>& request() const { return request_; }
  std::uint64_t request_number() const { return request_number_; }

  // For work other than a reply that must wait for the replicas: take a barrier, then watch for it to be passed.
  topology::ReplOffset write_barrier();
  bool has_passed(topology::ReplOffset barrier) const;

  bool holds_output() const { return group().is_sync() && !group().source; }
  // Nothing may enter the stream meanwhile, or the next primary would lack it.
  bool is_switching_over() const { return group().switchover.has_value(); }
  // Whether it could answer a client now, so that a sentinel without a majority may still name it.
  bool is_confirmed(Instant now) const;
  bool is_serving() const { return serving_; }
  const WaitSet& wait_set() const { return wait_set_; }
  std::vector<control::Exclusion> exclusions(Instant now) const;
  Micros round_trip() const;  // To the furthest replica that it waits for.

 private:
  static constexpr Millis kQuickTick{5};

  struct Pending {
    Batch batch{};
    std::optional<topology::ReplOffset> marker;  // Nothing until the switchover that forbids one has been aborted.
    bool wrote = false;
    Micros work{};  // How long its writes kept this node busy.
    Instant ended;
  };
  struct Probe {
    topology::ReplOffset marker{};
    Instant sent;
  };
  struct Target {
    topology::ReplOffset offset{};
    Instant due;
  };
  struct Replica {
    topology::Member member;
    Instant progressed;  // When it last read or confirmed something new, or confirmed everything.
    bool responsive = true;
    bool streaming = false;
    topology::ReplOffset confirmed{};
    std::optional<Probe> probe;  // Measures its lag before replies are made to wait for it.
    topology::ReplOffset received{};
    std::optional<Target> target;  // What enough others had confirmed when it was last seen to be behind them.
    std::optional<Instant> dropped_at;
    Micros probation{};
    Instant trusted_from;
    bool linked = false;
    Contact contact;
    StallBudget budget;
    bool too_slow = false;  // So that catching up does not spare it the drop that has been asked for.
    std::string fault;      // Why it was last given up on.

    bool is_overdue(Instant now) const { return target && confirmed < target->offset && now > target->due; }
  };

  const topology::Group& group() const { return *view_.group; }
  Replica* find(const topology::Member& member);
  const Replica* find(const topology::Member& member) const;
  void keep_stream_moving(Instant now);
  bool has_enough_holders() const { return wait_set_.recorded() + 1 >= group().min_in_sync(); }
  bool has_waited_for_holders(Instant now) const;
  topology::ReplOffset mark();
  void release(Instant now);
  void decide(Instant now);
  bool is_ready_to_switch();

  // In replica_standing.cpp.
  void judge_replicas(Instant now);
  Micros stall_before(Instant now) const;
  Micros time_to_repeat_writes(const Replica& replica, Instant now) const;
  Micros time_to_take_next_batch(const Replica& replica) const;
  Micros patience_for(const Replica& replica, Instant now) const;
  topology::ReplOffset held_without(const Replica& replica, std::size_t holders);
  void charge_stalls(Replica& replica, Micros elapsed, Instant now);
  bool stalls(const Replica& replica) const;
  bool may_drop_quickly(const Replica& replica) const;
  std::optional<std::string> fault_of(const Replica& replica, Instant now) const;
  void set_target(Replica& replica, Instant now);
  void distrust(Replica& replica, std::string fault, Instant now);
  void give_up_on(Replica& replica, std::string fault);
  void consider_adding(Replica& replica, Instant now);

  topology::NodeView view_;
  Stream* stream_;
  WaitSet wait_set_;
  Fence fence_;
  Instant writable_until_;
  Instant last_tick_;
  Instant serves_from_;
  bool serving_ = false;
  std::vector<Replica> replicas_;
  std::optional<Instant> short_of_holders_since_;

  std::deque<Pending> pending_;
  std::optional<Instant> writing_since_;  // Of the open batch.
  Batch released_{};
  Batch abandoned_{};

  Millis lease_length_{};
  HeldLeases leases_;
  bool wants_leases_ = false;
  Instant renews_until_;
  Instant next_renewal_;
  Instant next_nudge_;

  std::optional<topology::ReplOffset> last_marker_;
  Instant switchover_seen_;
  std::optional<topology::IntentId> completing_;
  std::optional<Request> request_;
  std::uint64_t request_number_ = 0;
};

}  // namespace redoubt::server
