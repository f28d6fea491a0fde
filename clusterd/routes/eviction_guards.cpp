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

void check_copies_fit(const Context& context, const std::vector<const topology::Group*>& groups,
                      std::function<void(Outcome)> done) {
  std::vector<net::Address> primaries;
  for (const topology::Group* group : groups) primaries.push_back(group->primary_node().address);
  preview_settings_briefly(context.loop, context.links, primaries, {},
                           [done = std::move(done)](const SettingsPreviews& previews) {
                             for (const Result<SettingsPreview>& primary : previews) {
                               const Status fits = primary ? check_within_limit(*primary) : Status();
                               if (!fits) return done(conflict(fits.error().message + ". Raise it first."));
                             }
                             done({});
                           });
}

}  // namespace redoubt::clusterd
