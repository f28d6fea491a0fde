// What an operator does after a possible loss: acknowledges it, and discards the data that nodes set aside.
#include <algorithm>
#include <filesystem>

#include "clusterd/placement/spares.h"
#include "clusterd/routes/routes.h"
#include "clusterd/routes/views.h"

namespace redoubt::clusterd {

namespace {

constexpr Seconds kTimeToSee{3};

Outcome acknowledge_loss(const Context& context, const CallPtr& call) {
  const topology::Group& group = *TRY(context.group(call->parameter("name")));
  return context.change(call, topology::AcknowledgeLoss{group.name, group.epoch},
                        {fmt::format("Health stops reporting that group {} may have lost writes.", group.name),
                         "No data is restored or deleted."},
                        [&context, call] { reply_group(context, *call, call->parameter("name")); });
}

bool has_set_aside(const Context& context, const topology::NodeId& node, const std::string& name) {
  const auto has_it = [&](const control::NodeStatus& status) {
    return std::ranges::any_of(status.set_aside,
                               [&](const std::string& path) { return std::filesystem::path(path).filename() == name; });
  };
  if (const auto spare = placement::spare_named(context.state(), node.text)) return has_it(spare->seen->status);
  const control::ObservedNode* seen = context.fleet.observed(node);
  return seen != nullptr && seen->status && has_it(*seen->status);
}

// A member, or a spare. One that answers comes first, since it may have the address of a member that is down.
Result<topology::Node, Problem> holder_named(const Context& context, const std::string& id_or_address) {
  const auto spare = placement::spare_named(context.state(), id_or_address);
  if (spare && (spare->seen->reachable || !context.node(id_or_address))) {
    return topology::Node{.id = {spare->party.id}, .address = spare->party.address};
  }
  return *TRY(context.node(id_or_address)).node;
}

Outcome discard(const Context& context, const CallPtr& call) {
  const topology::Node node = TRY(holder_named(context, call->parameter("id")));
  const std::string& name = call->parameter("file");
  const std::string address = net::to_string(node.address);
  if (!has_set_aside(context, node.id, name)) {
    return not_found(fmt::format("{} has set aside nothing named {}.", address, name));
  }
  if (call->dry_run()) {
    call->reply_effects({fmt::format("{} deletes {} for good. It may be the last copy of its data.", address, name)});
    return {};
  }
  context.links.send(node.address, {"REDOUBT", "DISCARD", name},
                     [&context, call, node, name, address](const auto& reply) {
                       if (!reply)
                         return call->fail(node_failure(fmt::format("{}: {}.", address, reply.error().message)));
                       context.fleet.await([&context, node, name] { return !has_set_aside(context, node.id, name); },
                                           kTimeToSee, [call](bool) { call->reply_no_content(); });
                     });
  return {};
}

}  // namespace

void add_loss_routes(RouteTable& routes, const Context& context) {
  using namespace schema;
  routes.add({.method = "POST",
              .path = "/groups/{name}/acknowledge",
              .id = "acknowledgeLoss",
              .summary = "Acknowledge that the group may have lost writes, which ends that finding.",
              .role = Role::kOperator,
              .body = object({}),
              .reply = group_schema(),
              .dry_run = effects(),
              .tag = tag_by_group(context),
              .handler = bind_handler(context, acknowledge_loss)});
  routes.add({.method = "DELETE",
              .path = "/nodes/{id}/set-aside/{file}",
              .id = "discardSetAside",
              .summary = "Delete data that a node has set aside.",
              .role = Role::kAdmin,
              .status = 204,
              .dry_run = effects(),
              .handler = bind_handler(context, discard)});
}

}  // namespace redoubt::clusterd
