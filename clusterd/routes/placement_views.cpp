#include "clusterd/routes/placement_views.h"

#include "clusterd/placement/plans.h"
#include "common/topology/job_lifecycle.h"

namespace redoubt::clusterd {
namespace {

const std::string kStepKinds[] = {"replace_node", "switchover", "add_sentinel", "replace_sentinel", "remove_sentinel"};
const std::string kStepStates[] = {"pending", "running", "done", "failed"};

json::object party_json(const topology::Party& party) {
  return {{"address", net::to_string(party.address)},
          {"host", printable(party.host)},
          {"zone", text_or_null(printable(party.zone))}};
}

Schema party_schema() {
  using namespace schema;
  return object({{"address", text()}, {"host", text()}, {"zone", text().nullable()}});
}

}  // namespace

json::object spare_json(const placement::SpareReport& spare) {
  json::object shown = party_json(spare.party);
  shown["id"] = spare.party.id;
  shown["max_memory"] = spare.seen->status.memory_limit;
  shown["state"] = to_string(spare.state);
  shown["reason"] = text_or_null(spare.reason);
  return shown;
}

json::array placement_steps_json(const std::vector<topology::PlacementStep>& steps) {
  const auto party = [](const topology::Party& each) {
    return each.id.empty() ? json::value() : json::value(party_json(each));
  };
  json::array shown;
  for (const topology::PlacementStep& step : steps) {
    shown.push_back(json::object{{"kind", kStepKinds[static_cast<std::size_t>(step.kind)]},
                                 {"state", kStepStates[static_cast<std::size_t>(step.state)]},
                                 {"group", text_or_null(step.group)},
                                 {"from", party(step.from)},
                                 {"to", party(step.to)},
                                 {"summary", printable(topology::step_summary(step))},
                                 {"reason", printable(step.reason)},
                                 {"error", text_or_null(printable(step.error))}});
  }
  return shown;
}

json::object placement_plan_json(const placement::Plan& plan) {
  json::array unmet;
  for (const placement::Shortfall& each : plan.unmet) unmet.emplace_back(printable(each.text));
  return {{"dry_run", true}, {"steps", placement_steps_json(plan.steps)}, {"unmet", std::move(unmet)}};
}

Schema spare_schema() {
  using namespace schema;
  return party_schema()
      .with({{"id", text()},
             {"max_memory", integer(), "Its own maxmemory. 0 is no limit."},
             {"state", choice({"ready", "down", "holds_data", "excluded"}), "Only one that is ready is placed."},
             {"reason", text().nullable(), "Why it is not ready."}})
      .named("Spare");
}

Schema placement_steps_schema() {
  using namespace schema;
  return array(object({{"kind", choice(kStepKinds)},
                       {"state", choice(kStepStates)},
                       {"group", text().nullable()},
                       {"from", party_schema().nullable(), "The member that gives up its place or role."},
                       {"to", party_schema().nullable(), "The one that takes it."},
                       {"summary", text()},
                       {"reason", text(), "Why the planner chose this."},
                       {"error", text().nullable()}})
                   .named("PlacementStep"));
}

Schema placement_plan_schema() {
  using namespace schema;
  return object({{"dry_run", boolean()},
                 {"steps", placement_steps_schema()},
                 {"unmet", array(text()), "What cannot be done, and what is lacking for it."}})
      .named("PlacementPlan");
}

}  // namespace redoubt::clusterd
