#include "clusterd/routes/access_check.h"

#include <algorithm>
#include <string>
#include <vector>

#include "clusterd/fleet/fleet.h"
#include "clusterd/jobs/survey.h"
#include "clusterd/placement/user_check.h"

namespace redoubt::clusterd {
namespace {

using topology::Group;
using topology::Topology;

using placement::UserHolder;
using placement::users_of;
using Parties = std::vector<UserHolder>;  // The first one's users replace the others'.

// Each of these returns false for what cannot join anyway.
bool add_node(Parties& parties, const Topology& topology, const std::string& text, std::string field) {
  const net::Address address = net::parse_address(text).take();
  parties.push_back(users_of(address, std::move(field)));
  return std::ranges::none_of(topology.groups, [&](const Group& group) { return group.find(address) != nullptr; });
}

bool add_group(Parties& parties, const Topology& topology, const std::string& name, std::string field) {
  const Group* group = topology.groups.find(name);
  if (group == nullptr || group->stock || !group->cluster.empty()) return false;
  parties.push_back(users_of(*group, std::move(field)));
  return true;
}

Parties parties_to(Joining joining, const Topology& topology, const Call& call) {
  Parties parties;
  bool may_join = true;
  if (joining == Joining::kNewGroup) {
    for (const std::string& address : call.texts("nodes"))
      may_join &= add_node(parties, topology, address, fmt::format("nodes[{}]", parties.size()));
  } else if (joining == Joining::kNewCluster) {
    for (const std::string& name : call.texts("groups"))
      may_join &= add_group(parties, topology, name, fmt::format("groups[{}]", parties.size()));
  } else if (joining == Joining::kNode) {
    const Group* group = topology.groups.find(call.parameter("name"));
    if (group == nullptr || group->stock || !call.text("address")) return {};
    parties.push_back(users_of(*group));
    may_join = add_node(parties, topology, *call.text("address"), "address");
  } else if (const topology::Cluster* cluster = topology.clusters.find(call.parameter("name"))) {
    if (!call.text("group")) return {};
    parties.push_back(users_of(topology, *cluster));
    may_join = add_group(parties, topology, *call.text("group"), "group");
  }
  return may_join ? parties : Parties();
}

void compare(NodeLinks& links, const Parties& parties, const CallPtr& call,
             const std::function<Outcome(const CallPtr&)>& handler) {
  placement::compare_users(
      links, parties, [call, handler](const Outcome& verdict) { call->settle(verdict ? handler(call) : verdict); });
}

}  // namespace

std::function<Outcome(const CallPtr&)> checking_access(const Fleet& fleet, NodeLinks& links, Joining joining,
                                                       std::function<Outcome(const CallPtr&)> handler) {
  return [&fleet, &links, joining, handler = std::move(handler)](const CallPtr& call) -> Outcome {
    Parties parties = parties_to(joining, fleet.topology(), *call);
    if (parties.size() < 2) return handler(call);
    if (joining != Joining::kNewCluster) {
      compare(links, parties, call, handler);
      return {};
    }
    // A group with data gets every slot, so the cluster takes its users.
    std::vector<const Group*> groups;
    for (const UserHolder& party : parties) groups.push_back(fleet.topology().groups.find(party.group));
    survey_readiness(links, groups, false, [&links, parties, call, handler](Result<ReadinessReport> report) mutable {
      if (!report) return call->settle(handler(call));
      const auto has_data = [&](const UserHolder& party) { return report->groups_with_data.contains(party.group); };
      if (const auto first = std::ranges::find_if(parties, has_data); first != parties.end()) {
        std::rotate(parties.begin(), first, first + 1);
      }
      compare(links, parties, call, handler);
    });
    return {};
  };
}

}  // namespace redoubt::clusterd
