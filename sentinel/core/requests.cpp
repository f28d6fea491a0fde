// What is asked of a Sentinel: by operators, through clusterd or a SENTINEL command, and by nodes.
#include "common/topology/node_proposals.h"
#include "sentinel/core/seeder.h"
#include "sentinel/core/sentinel.h"
#include "sentinel/groups/stock_permissions.h"
#include "sentinel/nodes/stock_watch.h"

namespace redoubt::sentinel {
namespace {

constexpr Seconds kNewcomerPatience{3};

}  // namespace

void Sentinel::refuse(Refusal refusal, Store::Done done) {
  deferred_.emplace_back([refusal = std::move(refusal), done = std::move(done)] { done({.refusal = refusal}); });
  chores_.soon();
}

Voter* Sentinel::newcomer_in(Change& change) {
  if (auto* add = std::get_if<AddVoter>(&change)) return &add->voter;
  auto* replace = std::get_if<ReplaceVoter>(&change);
  return replace != nullptr ? &replace->voter : nullptr;
}

void Sentinel::propose(control::Propose request, Store::Done done) {
  if (const Verdict understood = check_understood(request); !understood) {
    io_.warn("Refused a change: " + understood.error().reason);
    return refuse(understood.error(), std::move(done));
  }
  options_.keyring->seal(request.change, store_->state());
  if (const Verdict able = check_stock_rights(groups_, request.change); !able) {
    return refuse(able.error(), std::move(done));
  }
  if (newcomer_in(request.change) != nullptr) {
    admissions_.push_back({std::move(request), std::move(done), io_.now() + kNewcomerPatience});
    return chores_.soon();
  }
  if (const Verdict safe = check_voters(request.change); !safe) return refuse(safe.error(), std::move(done));
  const auto* removal = std::get_if<RemoveNode>(&request.change);
  if (const GroupWatch* watch = removal != nullptr && !removal->force ? find(removal->group) : nullptr) {
    const Verdict safe = check_removal(watch->group(), watch->observations(false), removal->node);
    if (!safe) return refuse(safe.error(), std::move(done));
  }
  auto* switchover = std::get_if<BeginSwitchover>(&request.change);
  if (const GroupWatch* watch = switchover != nullptr ? find(switchover->group) : nullptr) {
    const Group& group = watch->group();
    if (switchover->to.empty()) switchover->to = choose_target(group, watch->observations(false)).value_or(NodeId{});
    if (switchover->to.empty()) {
      return refuse(conflict("group '{}' has no replica that can take over", group.name), std::move(done));
    }
    if (const Verdict fit = check_target(group, watch->observations(false), switchover->to); !fit) {
      return refuse(fit.error(), std::move(done));
    }
  }
  store_->submit(std::move(request), Store::Route::kUsual, std::move(done));
}

void Sentinel::propose_for_node(const NodeId& node, control::Propose request, Store::Done done) {
  if (const Verdict allowed = check_node_may_propose(store_->topology(), node, request.change); !allowed) {
    return refuse(allowed.error(), std::move(done));
  }
  propose(std::move(request), std::move(done));
}

// Once begun, a change of voters needs a majority of the new set for anything more to be decided.
Verdict Sentinel::check_voters(const Change& change) const {
  const bool of_voters = std::holds_alternative<AddVoter>(change) || std::holds_alternative<RemoveVoter>(change) ||
                         std::holds_alternative<ReplaceVoter>(change);
  if (!of_voters) return {};
  const Topology after = TRY(topology::apply(store_->topology(), change, io_.wall()));
  if (most_of(after.voters, [&](const SentinelId& id) { return peers_.is_live(id); })) return {};
  return conflict("too few of the sentinels that would remain are answering");
}

void Sentinel::admit() {
  admissions_.remove_if([&](Admission& admission) {
    Voter& newcomer = *newcomer_in(admission.request.change);
    const std::optional<SentinelId> id = peers_.answering_at(newcomer.address);
    if (!id && io_.now() < admission.deadline) return false;
    if (!id || (!newcomer.id.empty() && newcomer.id != id)) {
      refuse(
          conflict("no sentinel that could join answers at {}: start it with this fleet's secret, an empty directory "
                   "and the present sentinels among its --peers",
                   to_string(newcomer.address)),
          std::move(admission.done));
      return true;
    }
    newcomer.id = *id;
    if (store_->topology().is_upgraded()) newcomer.site = voter_locator_.site_of(*id);
    Change& change = admission.request.change;
    auto* add = std::get_if<AddVoter>(&change);
    (add != nullptr ? add->format : std::get<ReplaceVoter>(change).format) = peers_.format_of(*id);
    if (const Verdict safe = check_voters(admission.request.change); !safe) {
      refuse(safe.error(), std::move(admission.done));
    } else {
      // Directly, since this is the sentinel that is known to reach the newcomer.
      store_->submit(std::move(admission.request), Store::Route::kDirect, std::move(admission.done));
    }
    return true;
  });
}

void Sentinel::fail_over(const GroupWatch& watch, Store::Done done) {
  const Group& group = watch.group();
  if (!watch.primary().suspicion()) return propose({.change = BeginSwitchover{.group = group.name}}, std::move(done));
  Choice choice = choose_successor(group, watch.observations(false));
  if (!choice.promote)
    return refuse(conflict("group '{}' cannot fail over: {}", group.name, choice.obstacle), std::move(done));
  choice.explanation.decided_by = options_.id;
  choice.explanation.suspicions = watch.suspicions_of(group.primary);
  choice.explanation.steps = {{"suspected", {}}, {"proposed", io_.now() - watch.primary().suspected_at()}};
  choice.promote->explanation = std::move(choice.explanation);
  propose({.change = std::move(*choice.promote)}, std::move(done));
}

void Sentinel::monitor(Seed seed, Store::Done done) { seeder_->plant(std::move(seed), std::move(done)); }

void Sentinel::reset(const GroupWatch& watch, Store::Done done) {
  const Group& group = watch.group();
  watch.announcer().primary_event("+reset-master");
  for (const Node& node : group.nodes) {
    NodeWatch& seen = watch.watch_of(node.id);
    seen.probe();
    if (!group.stock || node.id == group.primary.node || (seen.reachable() && seen.status()->link_up)) continue;
    propose({.change = RemoveNode{group.name, node.id}}, [](const control::Outcome&) {});
  }
  store_->submit(Barrier{}, Store::Route::kUsual, std::move(done));
}

}  // namespace redoubt::sentinel
