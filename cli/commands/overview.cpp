// What is wrong, and what has happened.
#include <algorithm>
#include <boost/json/parse.hpp>
#include <map>
#include <thread>

#include "cli/commands/commands.h"
#include "cli/commands/history_lists.h"
#include "cli/commands/tables.h"
#include "cli/framework/session.h"
#include "common/base/text.h"

namespace redoubt::cli {

namespace {

Outcome verdict(const json::value& health, bool strict) {
  const bool unwell = health.at("status") == "critical" || (strict && health.at("status") != "ok");
  return unwell ? Failure(Exit::kUnhealthy, "") : Outcome();
}

void print_verdict(const json::value& status) {
  const json::value& health = status.at("health");
  print_line(field(health, "summary") + (health.at("status") == "ok" ? "" : " See redoubt doctor."));
  if (status.at("stale").as_bool()) print_line("STALE: this is the last known topology.");
}

void print_status(const json::value& status) {
  print_verdict(status);
  if (!status.at("groups").as_array().empty()) {
    print_line();
    print_table(status.at("groups").as_array(), group_columns());
  }
  for (const json::value& cluster : status.at("clusters").as_array()) {
    print_line();
    print_cluster(cluster);
  }
  print_line();
  print_table(status.at("sentinels").as_array(), sentinel_columns());
}

// For a fleet whose groups would fill many screens.
Outcome brief_status(const Session& session, const json::value& summary) {
  constexpr std::size_t kRowsShown = 20;
  const json::array groups = TRY(session.api.list("/groups?order=worst", kRowsShown));
  const json::array clusters = TRY(session.api.list("/summary/clusters", kRowsShown));
  print_verdict(summary);
  print_line();
  print_line(fmt::format("{} of {} groups are healthy. These {} come first by urgency; redoubt group list shows all.",
                         field(summary, "healthy_groups"), field(summary, "groups"), groups.size()));
  print_table(groups, group_columns());
  if (!clusters.empty()) {
    print_line();
    print_table(clusters, {{"CLUSTER", "name"}, {"GROUPS", "groups"}});
    if (summary.at("clusters").as_int64() > std::ssize(clusters))
      print_line(fmt::format("redoubt cluster list shows all {}.", field(summary, "clusters")));
  }
  print_line();
  print_table(summary.at("sentinels").as_array(), sentinel_columns());
  return verdict(summary.at("health"), /*strict=*/false);
}

Outcome status(const Session& session) {
  constexpr std::int64_t kMostGroupsListed = 100;
  if (!session.arguments.has("--json")) {
    // The daemon of 0.1.0 has no summary.
    const Result<json::value, Failure> summary = session.api.get("/summary");
    if (!summary && summary.error().code == Exit::kUnavailable) return summary.error();
    if (summary && summary->at("groups").as_int64() > kMostGroupsListed) return brief_status(session, *summary);
  }
  json::value shown = TRY(session.api.get("/topology"));
  const json::value health = TRY(session.api.get("/health"));
  shown.as_object()["health"] = health;
  session.show(shown, print_status);
  return verdict(health, /*strict=*/false);
}

// A fault that thousands of groups share would otherwise bury the rest.
void print_findings(const json::value& health, bool all) {
  constexpr std::size_t kMostOfAKind = 10;
  print_line(field(health, "summary"));
  std::map<std::string, std::size_t> counts;
  for (const json::value& finding : health.at("findings").as_array()) {
    if (!all && ++counts[field(finding, "code")] > kMostOfAKind) continue;
    print_line();
    print_line(fmt::format("{}: {}", to_upper(field(finding, "severity")), field(finding, "summary")));
    print_line("  " + field(finding, "detail"));
    print_line("  Next: " + field(finding, "action"));
    if (!finding.at("failover").is_null()) print_line("  More: redoubt explain --id " + field(finding, "failover"));
  }
  for (const auto& [code, count] : counts) {
    if (count <= kMostOfAKind) continue;
    print_line();
    print_line(fmt::format("{} more of the kind {}: see redoubt doctor --all.", count - kMostOfAKind, code));
  }
}

Outcome doctor(const Session& session) {
  const json::value health = TRY(session.api.get("/health"));
  session.show(health, [&](const json::value& shown) { print_findings(shown, session.arguments.has("--all")); });
  return verdict(health, session.arguments.has("--strict"));
}

std::string message_of(const json::value& event) {
  const json::value* actor = event.as_object().if_contains("actor");
  const std::string by = actor != nullptr && !actor->is_null() ? fmt::format(" (by {})", text_of(*actor)) : "";
  return field(event, "message") + by + repeats_of(event);
}

void print_event(const json::value& event) {
  print_line(fmt::format("{}  {:<8}  {}", as_time(event.at("at")), field(event, "severity"), message_of(event)));
}

// Reconnects for as long as it runs, and resumes after the last event shown.
Outcome follow_events(const Session& session, const std::string& path, std::int64_t after) {
  constexpr std::string_view kData = "data: ";
  while (true) {
    std::string input;
    const Outcome ended =
        session.api.stream(with_query(path, "after", std::to_string(after)), [&](std::string_view piece) {
          input += piece;
          std::string_view rest = input;
          for (std::size_t end = 0; (end = rest.find('\n')) != std::string_view::npos; rest.remove_prefix(end + 1)) {
            if (!rest.starts_with(kData)) continue;
            const json::value event = json::parse(rest.substr(kData.size(), end - kData.size()));
            after = std::max(after, event.at("id").as_int64());
            session.show(event, print_event);
          }
          input = std::string(rest);
        });
    if (!ended && ended.error().code != Exit::kUnavailable) return ended;
    if (!ended) fmt::print(stderr, "redoubt: {}; trying again\n", escape_controls(ended.error().message));
    std::this_thread::sleep_for(Seconds(1));
  }
}

std::string of_group(const std::string& path, const std::string& group) {
  return group.empty() ? path : with_query(path, "group", group);
}

Outcome events(const Session& session) {
  const std::string path = TRY(filtered_path(session, "/events"));
  const std::size_t limit = history_limit(session);
  json::array recent = TRY(list_history(session, path, std::max<std::size_t>(limit, 1)));
  const std::int64_t newest = recent.empty() ? 0 : recent.front().at("id").as_int64();
  if (limit == 0) recent.clear();
  std::ranges::reverse(recent);
  if (!session.arguments.has("--follow")) {
    session.show(recent, [](const json::value& all) { std::ranges::for_each(all.as_array(), print_event); });
    return {};
  }
  for (const json::value& event : recent) session.show(event, print_event);
  return follow_events(session, path, newest);
}

Outcome failovers(const Session& session) {
  return show_history(session, "/failovers",
                      {{"ID", "id"}, {"AT", "at", as_time}, {"KIND", "kind"}, {"WHAT", "summary"}},
                      history_limit(session));
}

void print_failover(const json::value& failover) {
  print_line(fmt::format("{}  {}", as_time(failover.at("at")), field(failover, "summary")));
  if (failover.at("outcome") == "promoted" && failover.at("may_lose").is_null()) {
    print_line("No acknowledged write was lost.");
  }
  // An older daemon gives neither of these.
  if (const json::value* cause = failover.as_object().if_contains("cause"); cause != nullptr && !cause->is_null()) {
    print_line(fmt::format("Cause: the old primary still answered, but {}.", text_of(*cause)));
  }
  if (const json::value* waited = failover.as_object().if_contains("timeout");
      waited != nullptr && !waited->is_null()) {
    print_line(fmt::format("Timeout: {} ms; {}.", field(*waited, "length_ms"), field(*waited, "reason")));
  }
  const auto section = [&](std::string_view name, const std::vector<Column>& columns) {
    if (failover.at(name).as_array().empty()) return;
    print_line();
    print_table(failover.at(name).as_array(), columns);
  };
  section("evidence", {{"SUSPECTED BY", "sentinel"}, {"AT", "at", as_time}, {"WHY", "reason"}});
  section("candidates",
          {{"CANDIDATE", "address"}, {"OFFSET", "offset"}, {"CHOSEN", "chosen", as_yes_no}, {"WHY", "reason"}});
  section("steps", {{"STEP", "name"}, {"AFTER (MS)", "elapsed_ms"}});
  if (failover.at("advice").is_null()) return;
  print_line();
  print_line("Next: " + field(failover, "advice"));
}

// Oldest first.
Result<json::array, Failure> latest_drops(const Session& session, const std::string& group) {
  constexpr std::size_t kEventsSearched = 500;
  constexpr std::size_t kDropsShown = 5;
  const json::array history = TRY(session.api.list(of_group("/events", group), kEventsSearched));
  json::array drops;
  for (const json::value& event : history) {
    if (event.at("type") == "replica_out_of_sync" && drops.size() < kDropsShown) drops.insert(drops.begin(), event);
  }
  return drops;
}

// A fault that no failover can mend may have left no event.
Result<json::array, Failure> critical_findings(const Session& session, const std::string& group) {
  const json::value health = TRY(session.api.get("/health"));
  json::array findings;
  for (const json::value& finding : health.at("findings").as_array()) {
    if (field(finding, "group") == group && finding.at("severity") == "critical") findings.push_back(finding);
  }
  return findings;
}

void print_story(const json::value& story) {
  story.as_object().contains("id") ? print_failover(story) : print_line("The history holds no failover of this group.");
  if (!story.at("drops").as_array().empty()) {
    print_line();
    print_table(story.at("drops").as_array(),
                {{"REPLICA DROPPED AT", "at", as_time}, {"WHICH, AND WHY", "", message_of}});
  }
  for (const json::value& finding : story.at("findings").as_array()) {
    print_line();
    print_line("Now: " + field(finding, "summary"));
    print_line("  " + field(finding, "detail"));
  }
}

Outcome explain(const Session& session) {
  if (session.arguments.has("--id"))
    return session.show_get(path_to("/failovers", session.arguments.text("--id")), print_failover);
  const std::string group = session.arguments.text("group");
  const json::array latest = TRY(list_history(session, of_group("/failovers", group), 1));
  const Failure nothing(error("the history holds no such failover"));
  if (group.empty()) {
    if (latest.empty()) return nothing;
    session.show(latest.front(), print_failover);
    return {};
  }
  const json::array drops = TRY(latest_drops(session, group));
  const json::array findings = TRY(critical_findings(session, group));
  if (latest.empty() && drops.empty() && findings.empty()) return nothing;
  json::object story = latest.empty() ? json::object() : latest.front().as_object();
  story["drops"] = drops;
  story["findings"] = findings;
  session.show(story, print_story);
  return {};
}

}  // namespace

void add_overview_commands(Commands& commands) {
  commands.push_back({"status",
                      "Show the fleet's health, groups, clusters and sentinels.",
                      {},
                      "redoubt status --json",
                      with_session(status)});
  commands.push_back(
      {"doctor",
       "Say what is wrong, what was done about it, and what to do next.",
       {flag("--strict", "Exit with 5 on a warning too."), flag("--all", "Show more than ten findings of a kind.")},
       "redoubt doctor --strict",
       with_session(doctor)});
  std::vector<Option> event_options =
      history_options(text("--kind", "Only those of this type, such as node_restarted."),
                      "How many past events to show. The default is 20.");
  event_options.push_back(flag("--follow", "Go on showing new ones."));
  commands.push_back({"events", "Show recent events, oldest first.", event_options,
                      "redoubt events --follow --group orders", with_session(events)});
  commands.push_back(
      {"failovers", "List failovers, those that could not happen, and switchovers, newest first.",
       history_options(choice("--kind", {"failover", "switchover", "forced"}, "Only those of this kind.")),
       "redoubt failovers --group orders --since 30d", with_session(failovers)});
  commands.push_back({"explain",
                      "Explain the latest failover or switchover: its evidence, candidates and steps.",
                      {text("group", "Only look at this group, and add the replicas that it has lately dropped."),
                       integer("--id", "Explain this failover instead.")},
                      "redoubt explain orders",
                      with_session(explain)});
}

}  // namespace redoubt::cli
