// Sees everything, and throws a Violation as soon as a safety rule is broken.
#pragma once

#include <array>
#include <map>

#include "sentinel/messages/state.h"
#include "tests/sim/checks/linearizability.h"
#include "tests/sim/world/world.h"

namespace redoubt::sim {

using namespace topology;

constexpr std::size_t kSlotsPerKey = kSlotCount / kKeys;
constexpr Slot slot_of_key(std::size_t key) { return static_cast<Slot>(key * kSlotsPerKey); }
// The group that owns the key's slot; empty before the cluster exists.
std::string owner_of(const Topology& topology, std::size_t key);

// How often each thing happened, by the kinds of the topology's events and a few more.
using Tally = std::map<std::string, std::uint64_t>;

class Oracle {
 public:
  explicit Oracle(World& world) : world_(world) {}

  void on_chosen(const sentinel::State& state);
  void on_primary(const std::string& group, Epoch epoch, const Member& member);
  void on_position(const Member& member, Position position);
  void on_received(const Group& group, Epoch epoch, const NodeId& replica, ReplOffset offset);
  void on_served(const Group& group, std::size_t key) const;
  void on_write_answered(const Group& group, ReplOffset offset);

  std::size_t on_call(std::size_t key, std::optional<Value> written);
  void on_return(std::size_t key, std::size_t call, Value seen);
  void on_refused(std::size_t key, std::size_t call) { histories_[key][call].written.reset(); }
  void check_histories() const;

  const sentinel::State& state() const { return latest_; }
  const Topology& topology() const { return latest_.topology; }

  Tally tally;

 private:
  using Term = std::pair<std::string, Epoch>;  // Of a group.

  void check_handover(const Term& term);
  void note_events(const Topology& next);
  void check_slots() const;
  void check_members() const;

  World& world_;
  sentinel::State latest_;
  std::map<Version, Topology> versions_;
  std::map<Term, Member> primaries_;
  std::map<Member, Position> positions_;
  std::map<Term, std::map<NodeId, ReplOffset>> received_;
  std::map<Term, ReplOffset> answered_;
  std::map<Term, ReplOffset> handed_over_;
  std::map<std::string, Position> acknowledged_;
  std::array<std::vector<Operation>, kKeys> histories_;
  std::uint64_t moment_ = 0;
  // Rule 6 may lose writes if its event says so. What clients see from then on is not judged.
  bool loss_declared_ = false;
};

}  // namespace redoubt::sim
