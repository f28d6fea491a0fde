// Spares, and the jobs that repair the fleet, drain a host and balance. Each of those plans, and then shows the plan or
// starts it.
#include <memory>

#include "clusterd/api/changes.h"
#include "clusterd/placement/mender.h"
#include "clusterd/routes/job_views.h"
#include "clusterd/routes/placement_views.h"
#include "clusterd/routes/routes.h"

namespace redoubt::clusterd {
namespace {

Outcome list_spares(const Context& context, const CallPtr& call) {
  const std::vector<placement::SpareReport> spares = placement::report_spares(context.state());
  std::vector<std::string> keys;
  // One that is down may have left its address to another.
  for (const placement::SpareReport& spare : spares)
    keys.push_back(net::to_string(spare.party.address) + '-' + spare.party.id);
  call->reply(call->page(keys, PageOrder::kByName, [&](std::size_t index) { return spare_json(spares[index]); }));
  return {};
}

Result<placement::SpareReport, Problem> spare_named(const Context& context, const std::string& id_or_address) {
  std::optional<placement::SpareReport> found = placement::spare_named(context.state(), id_or_address);
  if (!found) return not_found(fmt::format("There is no spare {}.", printable(id_or_address)));
  return *std::move(found);
}

void reply_once_empty(const Context& context, const CallPtr& call, const std::string& id) {
  constexpr Seconds kPatience{3};
  const auto is_empty = [&context, id] {
    const auto spare = spare_named(context, id);
    return !spare || !spare->seen->status.holds_data;
  };
  context.fleet.await(is_empty, kPatience, [call](bool) { call->reply_no_content(); });
}

Outcome discard_spare(const Context& context, const CallPtr& call) {
  const placement::SpareReport spare = TRY(spare_named(context, call->parameter("id")));
  const std::string address = net::to_string(spare.party.address);
  if (!spare.seen->reachable) return conflict(fmt::format("The spare {} is down.", address));
  if (!spare.seen->status.holds_data) return conflict(fmt::format("The spare {} holds no data.", address));
  if (call->dry_run()) {
    call->reply_effects(
        {fmt::format("{} loses the keys and functions that it holds, for good.", address), spare.reason});
    return {};
  }
  context.links.send(spare.party.address, placement::discard_command(spare.seen->status),
                     [&context, call, address, id = spare.party.id](const Result<resp::Value>& reply) {
                       if (reply) return reply_once_empty(context, call, id);
                       std::string_view why = reply.error().message;
                       const bool is_refusal = why.starts_with("ERR ");
                       why.remove_prefix(is_refusal ? 4 : 0);
                       // A node that fell silent, or whose disk failed midway, may have discarded it all the same.
                       const bool is_untouched = is_refusal && !why.starts_with("its files cannot be emptied");
                       const std::string detail = fmt::format(
                           "{} {}: {}.", address,
                           is_untouched ? "kept its data" : "may or may not have discarded its data", printable(why));
                       call->fail(is_refusal ? conflict(detail) : node_failure(detail));
                     });
  return {};
}

Result<placement::Plan, Problem> plan_for(const Context& context, const Call& call, topology::JobKind kind) {
  placement::Layout layout = context.mender.survey();
  constexpr auto kAsked = placement::Initiative::kAsked;
  if (kind == topology::JobKind::kRepair) return plan_repair(layout, context.mender.policy(), kAsked);
  if (kind == topology::JobKind::kBalance) return plan_balance(layout, kAsked);
  const std::optional<std::size_t> host = layout.find_host(call.parameter("name"));
  if (!host) return not_found(fmt::format("There is no host named '{}'.", printable(call.parameter("name"))));
  return plan_host_drain(layout, *host, kAsked);
}

Outcome start_placement(const Context& context, const CallPtr& call, topology::JobKind kind,
                        const std::shared_ptr<ProposalLoop>& loop) {
  const placement::Plan plan = TRY(plan_for(context, *call, kind));
  topology::Job job = placement::job_for(kind, plan, context.mender.policy());
  const topology::JobId id = job.id = context.jobs.new_id();
  if (kind == topology::JobKind::kHostDrain) job.host = call->parameter("name");
  control::Propose proposal = placement::proposal_to_start(context.fleet.topology(), std::move(job));
  TRY(check_if_match(context.fleet, *call));
  TRY(preview_change(context.fleet, proposal.change));
  if (call->dry_run()) {
    call->reply(placement_plan_json(plan));
    return {};
  }
  if (http::find_header(call->request().headers, "If-Match")) proposal.reads.reset();
  loop->propose({.change = std::move(proposal.change),
                 .checked = *proposal.if_version,
                 .reads = std::move(proposal.reads),
                 .check_again = [=, &context] { call->settle(start_placement(context, call, kind, loop)); },
                 .then = [&context, call, id] { context.reply_job(*call, id); }});
  return {};
}

}  // namespace

void add_placement_routes(RouteTable& routes, const Context& context) {
  routes.add({.method = "GET",
              .path = "/spares",
              .id = "listSpares",
              .summary = "List the nodes that have announced themselves and are in no group.",
              .reply = schema::page(spare_schema()),
              .paged = true,
              .handler = bind_handler(context, list_spares)});
  routes.add({.method = "POST",
              .path = "/spares/{id}/discard",
              .id = "discardSpareData",
              .summary = "Empty a spare that holds data, given by id or address, so that it can be placed.",
              .role = Role::kAdmin,
              .status = 204,
              .dry_run = schema::effects(),
              .handler = bind_handler(context, discard_spare)});
  const auto add_job = [&](std::string_view path, std::string_view id, std::string_view summary,
                           topology::JobKind kind) {
    routes.add({.method = "POST",
                .path = path,
                .id = id,
                .summary = summary,
                .role = Role::kOperator,
                .body = schema::object({}),
                .status = 202,
                .reply = job_schema(),
                .dry_run = placement_plan_schema(),
                .handler = [&context, kind](const CallPtr& call) {
                  return start_placement(context, call, kind, std::make_shared<ProposalLoop>(context.fleet, call));
                }});
  };
  add_job("/hosts/{name}/drain", "drainHost",
          "Move every node, primary and vote off a host, and place nothing more on it.", topology::JobKind::kHostDrain);
  add_job("/balance", "balanceFleet", "Even out the primaries, and spread groups and voters over the zones and hosts.",
          topology::JobKind::kBalance);
  add_job("/repair", "repairFleet", "Replace the members that are down now, even if repair has stopped to ask.",
          topology::JobKind::kRepair);
}

}  // namespace redoubt::clusterd
