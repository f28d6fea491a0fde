#include "server/fleet/membership/standby_orders.h"

#include <fmt/format.h>

#include "common/topology/draft.h"
#include "server/engine/call.h"
#include "server/engine/registry.h"
#include "server/fleet/membership/membership.h"

namespace redoubt::server {
namespace {

// The daemon looks for the outcome in INFO, and repeats its order if need be.
constexpr Seconds kTimeForAnOrder{3};

constexpr Command kStandbyCommands[] = {
    {.name = "redoubt|standby",
     .arity = at_least(4),
     .flags = Flag::kAdmin | Flag::kHidden | Flag::kNoScript | Flag::kNoMulti | Flag::kStale | Flag::kSkipMonitor |
              Flag::kSkipSlowlog,
     .handler = [](Call& call) { return call.owner<StandbyOrders>().take_order(call); },
     .syntax = "HOLD token user password group-id address [address ...] | FOLLOW token | RESUME token | CHECK token",
     .summary = "Stops the group's writes for its standby, and then has it follow that standby or resume."},
};

}  // namespace

StandbyOrders::StandbyOrders(Registry& registry, net::Scheduler& scheduler, Membership& membership)
    : membership_(membership), patience_(scheduler) {
  registry.commands.add("server", kStandbyCommands, this);
  registry.info.add("Replication", [this](InfoWriter& info) { write_info(info); });
}

Status StandbyOrders::take_order(Call& call) {
  if (!membership_.role().is_primary()) return error("ERR this node is not the primary of a group");
  if (membership_.view()->format == topology::kFirstFormat)
    return error("ERR its fleet has a sentinel of release 0.1.0");
  if (!call.args.accept("check")) {
    proposal_ = membership_.keep_proposing(TRY(read_order(call)));
    patience_.after(kTimeForAnOrder, [this] { proposal_.reset(); });
  }
  call.reply.ok();
  return {};
}

Result<topology::Change> StandbyOrders::read_order(Call& call) const {
  const topology::Group& group = *membership_.group();
  Args& args = call.args;
  const std::string token(call.argv[3]);
  if (!topology::check_name(token)) return syntax_error();
  if (args.accept("follow")) return topology::Change(topology::EndHold{group.name, token, true});
  if (args.accept("resume")) return topology::Change(topology::EndHold{group.name, token, false});
  if (!args.accept("hold", 5) || call.argv.size() > 7 + topology::kMostNodes) return syntax_error();
  if (!membership_.view()->moves.empty()) return error("ERR slots of its group are moving");
  args.next();
  topology::OutsideSource standby{.is_shard = !group.cluster.empty()};
  standby.login.user = args.next();
  standby.login.password = args.next();
  standby.group.text = args.next();
  while (!args.done()) {
    const Result<net::Address> address = net::parse_address(args.next());
    if (!address) return error("ERR {}", address.error().message);
    standby.peers.push_back(*address);
  }
  standby.address = standby.peers.front();
  standby.peers.erase(standby.peers.begin());
  return topology::Change(topology::BeginHold{group.name, group.epoch, token, std::move(standby)});
}

void StandbyOrders::write_info(InfoWriter& info) const {
  const topology::Group* group = membership_.group();
  if (group == nullptr) return;
  std::vector<std::string> addresses{to_string(group->primary_node().client_address())};
  for (const topology::Node& node : group->nodes) {
    if (node.id != group->primary.node) addresses.push_back(to_string(node.client_address()));
  }
  info.field("group_id", group_id(membership_.fleet(), *group).text);
  info.field("group_nodes", fmt::format("{}", fmt::join(addresses, ",")));
  if (group->source) info.field("group_source", to_string(group->source->address));
  if (group->source && group->source->is_waiting()) info.field("group_hold", group->source->transfer->token);
  if (group->ended_hold) info.field("group_ended_hold", *group->ended_hold);
}

}  // namespace redoubt::server
