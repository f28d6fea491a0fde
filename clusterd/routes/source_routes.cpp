// Naming a group's or cluster's source, and forgetting a former one.
#include "clusterd/api/changes.h"
#include "clusterd/fleet/gather.h"
#include "clusterd/routes/following.h"
#include "clusterd/routes/routes.h"
#include "clusterd/routes/source_views.h"

namespace redoubt::clusterd {
namespace {

Outcome put_source(const Context& context, const CallPtr& call) {
  const sources::Follower follower = TRY(follower_in_path(context, *call));
  return follow_source(context, call, follower,
                       [&context, call, follower] { reply_follower(context, *call, follower); });
}

Outcome forget_former_source(const Context& context, const CallPtr& call) {
  const sources::Follower follower = TRY(follower_in_path(context, *call));
  std::vector<std::string> groups;
  for (const topology::Group* group : follower.groups_in(context.fleet.topology())) {
    if (!group->former_source) continue;
    if (group->source) return conflict("A hand-back is under way.");
    groups.push_back(group->name);
  }
  if (groups.empty()) return conflict(fmt::format("{} has no former source.", follower.title()));
  if (call->dry_run()) {
    call->reply_effects(
        {fmt::format("{} forgets its former source and that login, and can no longer hand its writes back.",
                     follower.title()),
         "The former source stays as it is, fenced or not."});
    return {};
  }
  const auto forget = [&](std::size_t i, std::function<void(topology::Verdict)> done) {
    context.fleet.propose({.change = topology::NoteFormerSource{groups[i]}, .actor = call->actor().name},
                          std::move(done));
  };
  gather<topology::Verdict>(
      groups.size(), forget, [&context, call, follower](const std::vector<topology::Verdict>& verdicts) {
        const auto refused = std::ranges::find_if_not(verdicts, &topology::Verdict::ok);
        refused == verdicts.end() ? reply_follower(context, *call, follower) : call->fail(to_problem(refused->error()));
      });
  return {};
}

}  // namespace

void add_source_routes(RouteTable& routes, const Context& context) {
  using namespace schema;
  add_for_groups_and_clusters(
      routes, context,
      {.method = "PUT",
       .path = "/groups/{name}/source",
       .id = "setSource",
       .summary = "Follow another source, or the same one afresh.",
       .role = Role::kAdmin,
       .body = object({{"source", source_schema()},
                       optional("force", boolean(), "Stop taking writes, and set aside those that the source lacks.")}),
       .dry_run = effects(),
       .handler = bind_handler(context, put_source)},
      {"/clusters/{name}/source", "setClusterSource"});
  add_for_groups_and_clusters(routes, context,
                              {.method = "DELETE",
                               .path = "/groups/{name}/former-source",
                               .id = "forgetFormerSource",
                               .summary = "Give up the way back to the former source.",
                               .role = Role::kOperator,
                               .dry_run = effects(),
                               .handler = bind_handler(context, forget_former_source)},
                              {"/clusters/{name}/former-source", "forgetFormerClusterSource"});
}

}  // namespace redoubt::clusterd
