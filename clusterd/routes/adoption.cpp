#include "clusterd/routes/adoption.h"

#include "clusterd/fleet/gather.h"

namespace redoubt::clusterd {

namespace {

using Probe = Result<control::NodeStatus>;

// A status is only as fresh as the node's last tick, so the keys are counted too.
void probe(NodeLinks& links, const net::Address& address, const NodeLinks::OnStatus& done) {
  links.probe(address, [&links, address, done](const Probe& probed) {
    if (!probed || probed->loading) return done(probed);
    links.send(address, {"INFO", "keyspace"}, [status = *probed, done](const Result<resp::Value>& info) mutable {
      if (!info) return done(info.error());
      status.holds_data = parse_info(info->text).keys > 0;
      done(status);
    });
  });
}

Outcome check(const Context& context, const Newcomer& newcomer, const Probe& status, bool force) {
  const std::string address = net::to_string(newcomer.address);
  if (!status) return invalid(newcomer.field, fmt::format("Cannot reach {}: {}.", address, status.error().message));
  if (const topology::Group* group = context.fleet.topology().group_of(status->node)) {
    if (const topology::Node& member = *group->find(status->node);
        member.run != status->run && member.address != newcomer.address) {
      return Problem{
          409,
          fmt::format("{} runs on the directory of {} in group '{}', or on a copy of it. Start it on an empty one.",
                      address, net::to_string(member.address), group->name),
          newcomer.field};
    }
    return Problem{409, fmt::format("{} is already in group '{}'.", address, group->name), newcomer.field};
  }
  if (status->loading) {
    return Problem{409, fmt::format("{} is still loading its data. Try again once it has.", address), newcomer.field};
  }
  if (newcomer.loses_data && status->holds_data && !force) {
    return Problem{409, fmt::format("{} holds data, which it would lose. Empty it, or use force.", address),
                   newcomer.field};
  }
  return {};
}

}  // namespace

void inspect_newcomers(const Context& context, const CallPtr& call, const std::vector<Newcomer>& newcomers,
                       std::function<Outcome(std::vector<topology::Node>, std::vector<std::string>)> then) {
  const auto judge = [&context, call, newcomers,
                      then = std::move(then)](const std::vector<Probe>& statuses) -> Outcome {
    std::vector<topology::Node> nodes;
    std::vector<std::string> losses;
    for (std::size_t i = 0; i < newcomers.size(); ++i) {
      const Newcomer& newcomer = newcomers[i];
      TRY(check(context, newcomer, statuses[i], call->boolean("force").value_or(false)));
      const control::NodeStatus& status = *statuses[i];
      const std::string address = net::to_string(newcomer.address);
      for (const topology::Node& earlier : nodes) {
        if (earlier.id == status.node && earlier.run != status.run) {
          return invalid(newcomer.field,
                         fmt::format("{} runs on the directory of {}, or on a copy of it. Start it on an empty one.",
                                     address, net::to_string(earlier.address)));
        }
        if (earlier.id == status.node) return invalid(newcomer.field, fmt::format("{} is listed twice.", address));
      }
      if (newcomer.loses_data && status.holds_data)
        losses.push_back(fmt::format("{} loses the keys that it holds.", address));
      nodes.push_back(
          {.id = status.node, .run = status.run, .address = newcomer.address, .announced = status.announced});
    }
    return then(std::move(nodes), std::move(losses));
  };
  gather<Probe>(
      newcomers.size(),
      [&](std::size_t i, const NodeLinks::OnStatus& done) { probe(context.links, newcomers[i].address, done); },
      [call, judge](const std::vector<Probe>& statuses) { call->settle(judge(statuses)); });
}

}  // namespace redoubt::clusterd
