#include "clusterd/routes/access_check.h"

#include <algorithm>
#include <string>
#include <vector>

#include "clusterd/fleet/fleet.h"
#include "clusterd/fleet/gather.h"
#include "clusterd/fleet/node_links.h"
#include "clusterd/jobs/survey.h"
#include "common/base/text.h"
#include "common/control/user_rules.h"

namespace redoubt::clusterd {
namespace {

using topology::Group;
using topology::Topology;

struct Party {
  net::Address address;
  std::string title;
  std::string field;
  std::string group;
};
using Parties = std::vector<Party>;  // The first one's users replace the others'.

Party party_of(const Group& group, std::string field = "") {
  return {group.primary_node().address, fmt::format("group '{}'", group.name), std::move(field), group.name};
}

// Each of these returns false for what cannot join anyway.
bool add_node(Parties& parties, const Topology& topology, const std::string& text, std::string field) {
  const net::Address address = net::parse_address(text).take();
  parties.push_back({address, net::to_string(address), std::move(field)});
  return std::ranges::none_of(topology.groups, [&](const Group& group) { return group.find(address) != nullptr; });
}

bool add_group(Parties& parties, const Topology& topology, const std::string& name, std::string field) {
  const Group* group = topology.groups.find(name);
  if (group == nullptr || group->stock || !group->cluster.empty()) return false;
  parties.push_back(party_of(*group, std::move(field)));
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
    if (group == nullptr || group->stock) return {};
    parties.push_back(party_of(*group));
    may_join = add_node(parties, topology, *call.text("address"), "address");
  } else if (const topology::Cluster* cluster = topology.clusters.find(call.parameter("name"))) {
    for (const topology::Shard& shard : cluster->shards) {
      if (!shard.slots.contains(Slot{0})) continue;
      parties.push_back(
          {topology.groups.find(shard.group)->primary_node().address, fmt::format("cluster '{}'", cluster->name)});
    }
    may_join = add_group(parties, topology, *call.text("group"), "group");
  }
  return may_join ? parties : Parties();
}

control::RulesByUser users_in(const Result<resp::Value>& list) {
  constexpr std::size_t kNameStart = std::string_view("user ").size();
  control::RulesByUser users;
  if (!list) return users;
  for (const resp::Value& line : list->items) {
    const std::size_t end = line.text.find(' ', kNameStart);
    if (end != std::string::npos) users[line.text.substr(kNameStart, end - kNameStart)] = line.text.substr(end + 1);
  }
  return users;
}

Outcome judge(const Parties& parties, const std::vector<Result<resp::Value>>& lists) {
  const control::RulesByUser taken = users_in(lists.front());
  for (std::size_t i = 1; i < parties.size(); ++i) {
    const std::vector<std::string> weakened = control::weakened_users(users_in(lists[i]), taken);
    if (weakened.empty()) continue;
    return Problem{409,
                   fmt::format("Joining would weaken access to {0}: it would take the users of {1}, where user {2} may "
                               "do more without a password. Give that user the same password and rules on {1} first, "
                               "with CONFIG SET requirepass or ACL SETUSER.",
                               parties[i].title, parties.front().title, quote(weakened.front())),
                   parties[i].field};
  }
  return {};
}

void compare(NodeLinks& links, const Parties& parties, const CallPtr& call,
             const std::function<Outcome(const CallPtr&)>& handler) {
  gather<Result<resp::Value>>(
      parties.size(), [&](std::size_t i, auto answered) { links.send(parties[i].address, {"ACL", "LIST"}, answered); },
      [parties, call, handler](const auto& lists) {
        const Outcome verdict = judge(parties, lists);
        call->settle(verdict ? handler(call) : verdict);
      });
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
    for (const Party& party : parties) groups.push_back(fleet.topology().groups.find(party.group));
    survey_readiness(links, groups, false, [&links, parties, call, handler](Result<ReadinessReport> report) mutable {
      if (!report) return call->settle(handler(call));
      const auto has_data = [&](const Party& party) { return report->groups_with_data.contains(party.group); };
      if (const auto first = std::ranges::find_if(parties, has_data); first != parties.end()) {
        std::rotate(parties.begin(), first, first + 1);
      }
      compare(links, parties, call, handler);
    });
    return {};
  };
}

}  // namespace redoubt::clusterd
