// The cut-over, by which a group or cluster takes the writes from its source, and the hand-back.
#include <memory>

#include "clusterd/api/changes.h"
#include "clusterd/monitoring/wording.h"
#include "clusterd/routes/eviction_guards.h"
#include "clusterd/routes/routes.h"
#include "clusterd/routes/source_views.h"
#include "clusterd/sources/cutover.h"
#include "clusterd/sources/handback.h"
#include "clusterd/sources/keeper.h"

namespace redoubt::clusterd {
namespace {

using sources::Follower;

// A copy back to a cluster may take longer than a client waits.
constexpr Seconds kLongestHandbackCall{30};

void reply_cutover(const Context& context, Call& call, const sources::CutoverResult& result,
                   const std::string& may_lose = "") {
  Result<json::object, Problem> shown = follower_json(context, result.follower);
  if (!shown) return call.fail(shown.error());
  (*shown)["cutover"] = {{"paused_ms", result.paused ? json::value(result.paused->count()) : json::value()},
                         {"may_lose", text_or_null(may_lose)},
                         {"notes", to_array(result.notes)}};
  call.reply(*shown);
}

std::string possible_loss(const Context& context, const Follower& follower) {
  Millis lag{};
  std::int64_t bytes = 0;
  bool is_known = true;
  bool has_gaps = false;
  for (const topology::Group* group : follower.following_in(context.fleet.topology())) {
    if (group->source->is_waiting()) return "whatever the other side has taken, if it completed its own cut-over";
    const GroupReport report = report_group(context.state(), *group);
    const control::NodeStatus* primary = report.primary().status;
    if (primary != nullptr && !primary->has_copy)
      return fmt::format("any or all of the data of {}, of which it has no whole copy",
                         to_string(group->source->address));
    is_known &= report.source != nullptr && report.source->lag;
    if (!is_known) continue;
    lag = std::max(lag, *report.source->lag);
    bytes += report.source->lag_bytes.value_or(0);
    has_gaps |= report.source->has_gaps;
  }
  std::string loss = is_known ? fmt::format(
                                    "the writes that the source took in the last {} (it was {} bytes behind when the "
                                    "source last answered), and any that it takes from now on",
                                    spoken(std::chrono::ceil<Seconds>(lag) + Seconds(1)), bytes)
                              : "the writes that the source has taken since it was last followed";
  if (!follower.cluster.empty())
    loss += has_gaps ? ", and the keys of a shard that no group copied" : ", and the keys of any slot that was moving";
  return loss;
}

Outcome force_cutover(const Context& context, const CallPtr& call, Follower follower) {
  const topology::Topology& topology = context.fleet.topology();
  topology::SetSource change{
      .group = follower.group, .cluster = follower.cluster, .may_lose = possible_loss(context, follower)};
  const std::string title = follower.title();
  if (const topology::Group* replaced =
          sources::supervised_group(topology, *follower.following_in(topology).front()->source)) {
    follower.group = change.replaces = replaced->name;
  }
  const auto answer = [&context, call, follower, loss = change.may_lose] {
    sources::await_writes(
        context.keeper.services(), follower, [&context, call, follower, loss](const Outcome& serving) {
          if (!serving) return call->fail(serving.error());
          reply_cutover(context, *call,
                        {follower, std::nullopt, {"The source was not fenced. Keep it from taking writes."}}, loss);
        });
  };
  return context.change(call, change,
                        {fmt::format("{} stops copying its source, and takes writes.", title),
                         fmt::format("It may lack {}.", change.may_lose), "The source is not asked, and not fenced."},
                        answer);
}

void answer_cutover(const Context& context, Call& call, const Result<sources::CutoverResult, Problem>& result) {
  if (!result) return call.fail(result.error());
  if (!call.dry_run()) return reply_cutover(context, call, *result);
  std::vector<std::string> effects{
      fmt::format("{} stops copying its source, and takes writes.", result->follower.title())};
  if (result->fences)
    effects.emplace_back("The source's writes pause for a moment, and it refuses them from then on. Nothing is lost.");
  std::ranges::copy(result->notes, std::back_inserter(effects));
  call.reply_effects(effects);
}

Outcome cut_over(const Context& context, const CallPtr& call) {
  const Follower follower = TRY(follower_in_path(context, *call));
  const std::vector<const topology::Group*> groups = follower.following_in(context.fleet.topology());
  if (groups.empty())
    return conflict(fmt::format("{} has no outside source, and takes writes already.", follower.title()));
  if (call->boolean("force") == true) return force_cutover(context, call, follower);
  check_copies_fit(context, groups, [&context, call, follower](const Outcome& fits) {
    if (!fits) return call->fail(fits.error());
    sources::cut_over(context.keeper.services(),
                      {follower, call->actor().name, call->dry_run(),
                       [&context, call] { return check_if_match(context.fleet, *call); }},
                      [&context, call](const auto& result) { answer_cutover(context, *call, result); });
  });
  return {};
}

std::vector<std::string> handback_effects(const Context& context, const Follower& follower) {
  bool copies = false;
  for (const topology::Group* group : follower.groups_in(context.fleet.topology())) {
    copies |= group->former_source && sources::needs_copy_back(*group->former_source);
  }
  return {
      fmt::format("{} stops taking writes, its former source takes them again, and it copies that source as before.",
                  follower.title()),
      copies ? "The source has not been following, so every key is copied back first. Neither side takes writes until "
               "that is done."
             : "Writes pause for a moment, and nothing is lost.",
      "Users and settings are not copied back."};
}

Outcome hand_back(const Context& context, const CallPtr& call) {
  const Follower follower = TRY(follower_in_path(context, *call));
  const sources::Services& services = context.keeper.services();
  services.later(kLongestHandbackCall, [&context, follower, waiting = std::weak_ptr(call)] {
    if (const CallPtr unanswered = waiting.lock()) reply_follower(context, *unanswered, follower);
  });
  sources::hand_back(services, {follower, call->actor().name, call->dry_run()},
                     [&context, call](const Result<Follower, Problem>& result) {
                       if (!result) return call->fail(result.error());
                       call->dry_run() ? call->reply_effects(handback_effects(context, *result))
                                       : reply_follower(context, *call, *result);
                     });
  return {};
}

Schema with_cutover(const Schema& follower) {
  using namespace schema;
  static const Schema kCutover = object({{"paused_ms", integer().nullable(),
                                          "For how long neither side took writes. Null if the source was not fenced."},
                                         {"may_lose", text().nullable(), "After force: what it may lack."},
                                         {"notes", array(text())}})
                                     .named("Cutover");
  return follower.with({{"cutover", kCutover}}).named("");
}

}  // namespace

void add_cutover_routes(RouteTable& routes, const Context& context) {
  using namespace schema;
  add_for_groups_and_clusters(
      routes, context,
      {.method = "POST",
       .path = "/groups/{name}/cutover",
       .id = "cutOver",
       .summary = "Fence the outside source, and answer once this side holds all of it and takes writes.",
       .role = Role::kOperator,
       .body =
           object({optional("force", boolean(), "Go ahead without the source, and perhaps without some of its data.")}),
       .dry_run = effects(),
       .handler = bind_handler(context, cut_over)},
      {"/clusters/{name}/cutover", "cutOverCluster", with_cutover});
  add_for_groups_and_clusters(
      routes, context,
      {.method = "POST",
       .path = "/groups/{name}/handback",
       .id = "handBack",
       .summary = "Give the writes back to a former stock source. After 30 s it answers, and the work goes on.",
       .role = Role::kOperator,
       .dry_run = effects(),
       .handler = bind_handler(context, hand_back)},
      {"/clusters/{name}/handback", "handBackCluster"});
}

}  // namespace redoubt::clusterd
