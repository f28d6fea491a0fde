#include "clusterd/routes/eviction_guards.h"

#include <optional>
#include <vector>

#include "clusterd/monitoring/settings_preview.h"

namespace redoubt::clusterd {
namespace {

// The primary first.
std::vector<net::Address> nodes_concerned(const Context& context, const topology::Group& group, const Call& call) {
  const std::optional<std::string> to = call.text("to");
  std::vector<net::Address> nodes{group.primary_node().address};
  for (const NodeReport& each : report_group(context.state(), group).nodes) {
    if (to ? find_node(group, *to) == &each.node : each.can_take_over()) nodes.push_back(each.node.address);
  }
  return nodes;
}

Outcome check_successors(const SettingsPreviews& previews) {
  if (!previews[0]) return {};
  for (std::size_t i = 1; i < previews.size(); ++i) {
    const Status fits = previews[i] ? check_can_lead(*previews[i], *previews[0]) : Status();
    if (!fits) return conflict(fits.error().message + ". Raise it, or name another node.");
  }
  return {};
}

}  // namespace

std::function<Outcome(const CallPtr&)> guard_switchover(const Context& context, ContextHandler switch_over) {
  return [&context, switch_over](const CallPtr& call) -> Outcome {
    const topology::Group& group = *TRY(context.group(call->parameter("name")));
    if (group.stock) return switch_over(context, call);
    preview_settings_briefly(context.loop, context.links, nodes_concerned(context, group, *call), {},
                             [&context, switch_over, call](const SettingsPreviews& previews) {
                               const Outcome safe = check_successors(previews);
                               call->settle(safe ? switch_over(context, call) : safe);
                             });
    return {};
  };
}

std::function<Outcome(const CallPtr&)> guard_cutover(const Context& context, ContextHandler cut_over) {
  return [&context, cut_over](const CallPtr& call) -> Outcome {
    const topology::Group& group = *TRY(context.group(call->parameter("name")));
    if (!group.source || call->boolean("force").value_or(false)) return cut_over(context, call);
    const auto decide = [&context, cut_over, call](const SettingsPreviews& primary) {
      const Status fits = primary[0] ? check_within_limit(*primary[0]) : Status();
      call->settle(fits ? cut_over(context, call) : conflict(fits.error().message + ". Raise it first."));
    };
    preview_settings_briefly(context.loop, context.links, {group.primary_node().address}, {}, decide);
    return {};
  };
}

}  // namespace redoubt::clusterd
