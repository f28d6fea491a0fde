#include "clusterd/events/event_views.h"

#include "clusterd/history/history_calls.h"
#include "clusterd/monitoring/report.h"

namespace redoubt::clusterd {

using namespace schema;

namespace {

double milliseconds(Micros elapsed) { return std::chrono::duration<double, std::milli>(elapsed).count(); }

json::value shown_text(const std::optional<std::string>& text) {
  return text ? json::value(printable(*text)) : json::value();
}

}  // namespace

json::object event_json(const topology::Event& event) {
  json::array changes;
  for (const topology::Alteration& change : event.changes.value_or(topology::Alterations())) {
    changes.push_back(json::object{
        {"field", printable(change.field)}, {"from", shown_text(change.from)}, {"to", shown_text(change.to)}});
  }
  return {{"id", topology::number(event.id)},
          {"at", count_of(event.at)},
          {"type", printable(event.kind.name())},
          {"severity", severity_name(event.severity)},
          {"group", text_or_null(event.group)},
          {"message", printable(event.message)},
          {"job", text_or_null(event.job.text)},
          {"failover", text_or_null(event.explanation ? std::to_string(topology::number(event.id)) : "")},
          {"cluster", text_or_null(event.cluster)},
          {"node", text_or_null(event.node.text)},
          {"actor", shown_text(event.actor)},
          {"changes", std::move(changes)}};
}

Result<json::object> event_entry_json(const history::Entry& entry) {
  json::object shown = event_json(TRY(history::event_in(entry)));
  add_repeats(shown, entry);
  return shown;
}

Schema event_kind_schema() {
  static const std::vector<std::string> names = [] {
    std::vector<std::string> all;
    for (const topology::EventKindRow& row : topology::kEventKinds) all.emplace_back(row.name);
    return all;
  }();
  return choice(names).named("EventKind");
}

Schema failover_kind_schema() { return choice({"failover", "switchover", "forced"}); }

Schema event_schema() {
  const Schema change = object({{"field", text()},
                                {"from", text().nullable(), "Null if it was not set, or is a secret. So is `to`."},
                                {"to", text().nullable()}});
  return with_repeats(object({{"id", integer(), "Rises by one with each event. Repeats have the id of the latest."},
                              {"at", integer()},
                              {"type", event_kind_schema(), "A later release may add kinds."},
                              {"severity", severity()},
                              {"group", text().nullable()},
                              {"message", text()},
                              {"job", text().nullable()},
                              {"failover", text().nullable(), "The id of the failover that explains it."},
                              {"cluster", text().nullable()},
                              {"node", text().nullable()},
                              {"actor", text().nullable(), "Who asked for it, if anyone did."},
                              {"changes", array(change), "The values that it changed."}}))
      .named("FleetEvent");
}

json::object failover_json(const topology::Topology& topology, const topology::Event& event) {
  const topology::Explanation& why = *event.explanation;
  const bool blocked = event.kind == "failover_blocked";
  json::object shown{{"id", std::to_string(topology::number(event.id))},
                     {"group", event.group},
                     {"at", count_of(event.at)},
                     {"kind", history::failover_kind(event)},
                     {"outcome", blocked ? "blocked" : "promoted"},
                     {"epoch", topology::number(event.epoch)},
                     {"old_primary", net::to_string(why.old_primary)},
                     {"new_primary", nullptr},
                     {"job", text_or_null(event.job.text)},
                     {"actor", shown_text(event.actor)},
                     {"summary", printable(event.message)},
                     {"may_lose", text_or_null(printable(why.may_lose))},
                     {"advice", text_or_null(printable(why.advice))},
                     {"cause", text_or_null(printable(why.cause))},
                     {"timeout", nullptr},
                     {"duration_ms", why.steps.empty() ? 0 : milliseconds(why.steps.back().elapsed)}};
  if (why.timeout)
    shown["timeout"] = {{"length_ms", why.timeout->length.count()}, {"reason", printable(why.timeout->reason)}};
  json::array evidence;
  for (const topology::Suspicion& suspicion : why.suspicions) {
    const topology::Voter* voter = topology.find_voter(suspicion.sentinel);
    evidence.push_back(
        json::object{{"sentinel", voter != nullptr ? net::to_string(voter->address) : suspicion.sentinel.text},
                     {"reason", printable(suspicion.reason)},
                     {"at", count_of(suspicion.at)}});
  }
  json::array candidates;
  for (const topology::Candidate& candidate : why.candidates) {
    if (candidate.chosen && !blocked) shown["new_primary"] = net::to_string(candidate.address);
    candidates.push_back(json::object{
        {"node", candidate.node.text},
        {"address", net::to_string(candidate.address)},
        {"offset", candidate.position ? json::value(topology::number(candidate.position->offset)) : json::value()},
        {"chosen", candidate.chosen},
        {"reason", printable(candidate.reason)}});
  }
  json::array steps;
  for (const topology::Step& step : why.steps) {
    steps.push_back(json::object{{"name", step.name}, {"elapsed_ms", milliseconds(step.elapsed)}});
  }
  shown["evidence"] = std::move(evidence);
  shown["candidates"] = std::move(candidates);
  shown["steps"] = std::move(steps);
  return shown;
}

Schema failover_schema() {
  const Schema candidate = object({{"node", text()},
                                   {"address", text()},
                                   {"offset", integer().nullable(), "Null if it did not answer, and in a switchover."},
                                   {"chosen", boolean()},
                                   {"reason", text()}});
  const Schema timeout = object({{"length_ms", integer()}, {"reason", text(), "Why it was that long."}});
  return object({{"id", text()},
                 {"group", text()},
                 {"at", integer()},
                 {"kind", failover_kind_schema()},
                 {"outcome", choice({"promoted", "blocked"})},
                 {"epoch", integer()},
                 {"old_primary", text()},
                 {"new_primary", text().nullable()},
                 {"job", text().nullable(), "The job of a switchover that was asked for through this API."},
                 {"actor", text().nullable(), "Who asked for it, if anyone did."},
                 {"summary", text()},
                 {"may_lose", text().nullable(), "Null if no acknowledged write can have been lost."},
                 {"advice", text().nullable(), "What the operator can do, if the failover was blocked."},
                 {"cause", text().nullable(), "What kept an old primary that still answered from serving."},
                 {"timeout", timeout.nullable(), "The timeout that applied, if the old primary was silent."},
                 {"duration_ms", number()},
                 {"evidence", array(object({{"sentinel", text()}, {"reason", text()}, {"at", integer()}}))},
                 {"candidates", array(candidate)},
                 {"steps", array(object({{"name", text()}, {"elapsed_ms", number()}}))}})
      .named("Failover");
}

}  // namespace redoubt::clusterd
