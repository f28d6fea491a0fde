// Changes the topology on behalf of an API call: ETags, If-Match, and the sentinels' refusals as HTTP statuses.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>

#include "clusterd/api/route.h"
#include "clusterd/fleet/fleet.h"

namespace redoubt::clusterd {

Problem to_problem(const topology::Refusal& refusal);

// Of the resource that the call names, in quotes. Empty if there is no such resource.
std::string etag_of(const Fleet& fleet, const Call& call);
Outcome check_if_match(const Fleet& fleet, const Call& call);

// Whether the change would be accepted now.
Outcome preview_change(const Fleet& fleet, const topology::Change& change);
Outcome preview_changes(const Fleet& fleet, std::span<const topology::Change> changes);  // One after the other.
// Honours the call's If-Match. Calls `then` once the change is made, and otherwise fails the call.
void propose_change(Fleet& fleet, const CallPtr& call, topology::Change change, std::function<void()> then);

// The propose-and-retry loop of one call, for a change that holds only while what it was checked against
// stays as it was.
class ProposalLoop {
 public:
  struct Turn {
    topology::Change change;
    topology::Version checked{};
    std::optional<std::vector<std::string>> reads;  // The groups that were checked; nothing for the whole topology.
    std::function<void()> check_again;  // Another change came first. It ends in propose(), or settles the call.
    std::function<void()> then;         // The change was made.
  };

  ProposalLoop(Fleet& fleet, CallPtr call) : fleet_(fleet), call_(std::move(call)) {}

  // Fails the call if the change is refused, or if others have kept coming first for ten seconds.
  void propose(Turn turn);

 private:
  Fleet& fleet_;
  CallPtr call_;
  std::optional<Instant> deadline_;
};

}  // namespace redoubt::clusterd
