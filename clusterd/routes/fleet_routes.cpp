// The fleet as a whole: its topology, health and sentinels.
#include <algorithm>

#include "clusterd/api/changes.h"
#include "clusterd/api/openapi.h"
#include "clusterd/health/health.h"
#include "clusterd/routes/admission_preview.h"
#include "clusterd/routes/job_views.h"
#include "clusterd/routes/routes.h"
#include "clusterd/routes/views.h"

namespace redoubt::clusterd {

namespace {

Outcome get_topology(const Context& context, const CallPtr& call) {
  call->reply(topology_json(context.state()));
  return {};
}

json::object finding_json(const Finding& finding) {
  return {{"code", finding.code},
          {"severity", severity_name(finding.severity)},
          {"group", text_or_null(finding.group)},
          {"node", text_or_null(finding.node.text)},
          {"host", text_or_null(printable(finding.host))},
          {"zone", text_or_null(printable(finding.zone))},
          {"file", text_or_null(printable(finding.file))},
          {"summary", printable(finding.summary)},
          {"detail", printable(finding.detail)},
          {"action", printable(finding.action)},
          {"failover", text_or_null(finding.failover ? std::to_string(number(*finding.failover)) : "")}};
}

Outcome get_health(const Context& context, const CallPtr& call) {
  context.checkups.read([call](const Checkup& checkup) {
    const std::optional<std::string> group = call->text("group");
    const std::int64_t limit = call->integer("limit").value_or(schema::kLargest);
    json::object shown = verdict_json(checkup);
    json::array& listed = shown["findings"].emplace_array();
    std::int64_t total = 0;
    for (const Finding& finding : checkup.findings) {
      if (group && *group != finding.group && std::ranges::count(finding.groups, *group) == 0) continue;
      if (++total <= limit) listed.push_back(finding_json(finding));
    }
    shown["total"] = total;
    call->reply(std::move(shown));
  });
  return {};
}

Outcome list_sentinels(const Context& context, const CallPtr& call) {
  call->reply_page(sentinels_json(context.state()), "address", PageOrder::kByName);
  return {};
}

const topology::Voter* find_sentinel(const Context& context, const std::string& id_or_address) {
  for (const topology::Voter& voter : context.fleet.topology().voters) {
    if (voter.id.text == id_or_address || net::to_string(voter.address) == id_or_address) return &voter;
  }
  return nullptr;
}

Outcome add_sentinel(const Context& context, const CallPtr& call) {
  const topology::Voter voter{.address = net::parse_address(*call->text("address")).take()};
  topology::Change change = topology::AddVoter{voter};
  if (const std::optional<std::string> replaces = call->text("replaces")) {
    const topology::Voter* old = find_sentinel(context, *replaces);
    const topology::Voter* heir = find_sentinel(context, net::to_string(voter.address));
    // Repair may have made this very change already, which the topology then takes as done.
    const bool is_made = heir != nullptr && preview_change(context.fleet, topology::ReplaceVoter{{*replaces}, *heir});
    if (old == nullptr && !is_made) return invalid("replaces", fmt::format("There is no sentinel {}.", *replaces));
    change = topology::ReplaceVoter{old != nullptr ? old->id : topology::SentinelId{*replaces}, voter};
  }
  if (call->dry_run()) {
    preview_admission(context, call, std::move(change));
    return {};
  }
  propose_change(context.fleet, call, std::move(change), [&context, call, address = net::to_string(voter.address)] {
    const topology::Voter* added = find_sentinel(context, address);
    if (added == nullptr) return call->fail(conflict("The sentinel was added, and at once removed again."));
    call->reply(sentinel_json(context.state(), *added));
  });
  return {};
}

Outcome remove_sentinel(const Context& context, const CallPtr& call) {
  const topology::Voter* voter = find_sentinel(context, call->parameter("id"));
  if (voter == nullptr) return not_found(fmt::format("There is no sentinel {}.", call->parameter("id")));
  const std::size_t left = context.fleet.topology().voters.size() - 1;
  return context.change(call, topology::RemoveVoter{voter->id},
                        {fmt::format("Sentinel {} stops voting.", net::to_string(voter->address)),
                         fmt::format("A majority is then {} of {}.", topology::majority_of(left), left)},
                        [call] { call->reply_no_content(); });
}

Schema topology_schema() {
  using namespace schema;
  return fleet_schema()
      .with({{"groups", array(group_schema())}, {"clusters", array(cluster_schema())}})
      .named("Topology");
}

Schema health_schema() {
  using namespace schema;
  const Schema finding = object({{"code", text()},
                                 {"severity", severity()},
                                 {"group", text().nullable()},
                                 {"node", text().nullable()},
                                 {"host", text().nullable()},
                                 {"zone", text().nullable()},
                                 {"file", text().nullable(), "The name of what the node has set aside."},
                                 {"summary", text(), "What is wrong."},
                                 {"detail", text(), "What Redoubt did about it, and why."},
                                 {"action", text(), "What to do next."},
                                 {"failover", text().nullable(), "The id of the failover that explains it."}});
  return verdict_schema()
      .with({{"findings", array(finding.named("Finding")), "Worst first."},
             {"total", integer(), "How many findings there would be without the limit."}})
      .named("Health");
}

}  // namespace

void add_fleet_routes(RouteTable& routes, const Context& context) {
  using namespace schema;
  routes.add({.method = "GET",
              .path = "/openapi.json",
              .id = "getOpenApi",
              .summary = "Describe this API.",
              .reply = open_object(),
              .local = true,
              .handler = [&routes](const CallPtr& call) -> Outcome {
                call->reply(describe_api(routes));
                return {};
              }});
  routes.add({.method = "GET",
              .path = "/topology",
              .id = "getTopology",
              .summary = "Describe every sentinel, group and cluster.",
              .reply = topology_schema(),
              .handler = bind_handler(context, get_topology)});
  routes.add(
      {.method = "GET",
       .path = "/health",
       .id = "getHealth",
       .summary = "Say what needs attention.",
       .query = {{"group", text(), "Only those that concern this group. The status and summary stay the fleet's."},
                 {"limit", integer(), "The most findings to return: all unless given."}},
       .reply = health_schema(),
       .handler = bind_handler(context, get_health)});
  routes.add({.method = "GET",
              .path = "/sentinels",
              .id = "listSentinels",
              .summary = "List the sentinels.",
              .reply = page(sentinel_schema()),
              .paged = true,
              .handler = bind_handler(context, list_sentinels)});
  routes.add({.method = "POST",
              .path = "/sentinels",
              .id = "addSentinel",
              .summary = "Admit a sentinel to the quorum.",
              .role = Role::kAdmin,
              .body = object({{"address", address()},
                              optional("replaces", text(), "The id or address of the sentinel whose place it takes.")}),
              .status = 201,
              .reply = sentinel_schema(),
              .dry_run = effects(),
              .handler = bind_handler(context, add_sentinel)});
  routes.add({.method = "DELETE",
              .path = "/sentinels/{id}",
              .id = "removeSentinel",
              .summary = "Remove a sentinel, given by id or address.",
              .role = Role::kAdmin,
              .status = 204,
              .dry_run = effects(),
              .handler = bind_handler(context, remove_sentinel)});
}

}  // namespace redoubt::clusterd
