// The fleet's machines, and what the loss of each would do.
#include "cli/commands/commands.h"
#include "cli/commands/host_restart.h"
#include "cli/framework/session.h"

namespace redoubt::cli {

namespace {

const Option kHostName = required(text("host", "The host's name."));
const Option kHostMaintenance = choice("--maintenance", {"on", "off"}, "While on, what is down there is not replaced.");
const Option kHostDrained =
    choice("--drained", {"on", "off"}, "off undoes a drain, so its spares may be placed again.");

std::string host_state(const json::value& host) {
  std::string state = field(host, "state");
  for (const std::string_view mark : {"drained", "maintenance"}) {
    if (host.at(mark).as_bool()) state += fmt::format(", {}", mark);
  }
  return state;
}

std::string sentinel_duty(const json::value& sentinel) {
  return sentinel.at("state") == "down" ? "down" : sentinel.at("votes").as_bool() ? "voter" : "standby";
}

std::string sentinel_duties(const json::value& sentinels) {
  json::array duties;
  for (const json::value& sentinel : sentinels.as_array()) duties.emplace_back(sentinel_duty(sentinel));
  return duties.empty() ? "-" : as_words(duties);
}

std::string worst_harm(const json::value& impact) {
  if (impact.at("lose_data") != 0) return "loses data";
  if (impact.at("stop_writes") != 0) return "stops writes";
  return impact.at("quorum_holds").as_bool() ? "safe" : "loses the quorum";
}

std::vector<Column> host_columns() {
  return {{"HOST", "name"},
          {"ZONE", "zone"},
          {"STATE", "", host_state},
          {"NODES", "node_count"},
          {"PRIMARIES", "primary_count"},
          {"SPARES", "spare_count"},
          {"SENTINEL", "sentinels", sentinel_duties},
          {"MEMORY", "memory", as_bytes},
          {"PROMISED", "promised_memory", as_bytes},
          {"IF LOST", "if_lost", worst_harm}};
}

void print_host_row(const json::value& host) { print_table(json::array(1, host), host_columns()); }

void print_section(const json::value& items, const std::vector<Column>& columns) {
  if (items.as_array().empty()) return;
  print_line();
  print_table(items.as_array(), columns);
}

void print_host(const json::value& host) {
  print_host_row(host);
  print_section(host.at("nodes"), {{"NODE", "address"},
                                   {"GROUP", "group"},
                                   {"ROLE", "role"},
                                   {"STATE", "state"},
                                   {"IN SYNC", "in_sync", as_yes_no}});
  print_section(host.at("spares"), {{"SPARE", "address"}, {"STATE", "state"}});
  print_section(host.at("sentinels"), {{"SENTINEL", "address"}, {"STATE", "state"}, {"VOTES", "votes", as_yes_no}});
  print_line();
  print_line("If it died now: " + field(host.at("if_lost"), "summary"));
}

std::vector<Column> impact_columns(std::vector<Column> columns) {
  const auto quorum = [](const json::value& holds) { return std::string(holds.as_bool() ? "holds" : "lost"); };
  columns.insert(columns.end(), {{"STATE", "state"},
                                 {"FAIL OVER", "fail_over"},
                                 {"STOP WRITES", "stop_writes"},
                                 {"LOSE DATA", "lose_data"},
                                 {"QUORUM", "quorum_holds", quorum},
                                 {"IF LOST", "", worst_harm}});
  return columns;
}

void print_harms(std::string_view kind, const json::value& impact, bool in_full) {
  constexpr std::size_t kMostNamed = 5;
  if (impact.at("safe").as_bool() && !in_full) return;
  print_line();
  print_line(fmt::format("Without {} {}: {}", kind, field(impact, "name"), field(impact, "summary")));
  std::size_t named = 0;
  for (const json::value& group : impact.at("groups").as_array()) {
    if (!in_full && !group.at("stops_writes").as_bool()) break;
    if (!in_full && ++named > kMostNamed) return print_line(fmt::format("  --{} names the rest.", kind));
    print_line(fmt::format("  {}: {}", field(group, "name"), field(group, "reason")));
  }
}

Outcome show_resilience(const Session& session) {
  std::string path = "/resilience";
  for (const auto& [name, value] : session.fields({text("--host", ""), text("--zone", "")})) {
    path = with_query(path, name, text_of(value));
  }
  const bool in_full = path != "/resilience";
  return session.show_get(path, [&](const json::value& shown) {
    print_line(shown.at("stale").as_bool() ? "STALE: by the last known state, if one of these died now:"
                                           : "If one of these died now:");
    print_section(shown.at("zones"), impact_columns({{"ZONE", "name"}, {"HOSTS", "host_count"}}));
    print_section(shown.at("hosts"), impact_columns({{"HOST", "name"}, {"ZONE", "zone"}}));
    for (const json::value& zone : shown.at("zones").as_array()) print_harms("zone", zone, in_full);
    for (const json::value& host : shown.at("hosts").as_array()) print_harms("host", host, in_full);
  });
}

Outcome list_hosts(const Session& session) {
  const std::string path = "/hosts?order=zone";
  return session.show_list(
      session.arguments.has("--zone") ? with_query(path, "zone", session.arguments.text("--zone")) : path,
      host_columns());
}

Outcome set_host(const Session& session) {
  const json::object marks = session.fields({kHostMaintenance, kHostDrained});
  if (marks.empty()) return Failure(Exit::kUsage, "give --maintenance or --drained");
  if (session.arguments.text("--drained") == "on") {
    return Failure(error("--drained can only be set to off. To drain this host, run `redoubt host drain {}`",
                         session.arguments.text("host")));
  }
  return session.change({"PATCH", path_to("/hosts", session.arguments.text("host")), marks}, Risk::kNone,
                        print_host_row);
}

}  // namespace

void add_host_commands(Commands& commands) {
  commands.push_back({"host", "Set up, inspect and maintain the fleet's machines.", {}, "redoubt host list"});
  commands.push_back({"host list",
                      "List the hosts, by zone.",
                      {text("--zone", "Only those of this zone.")},
                      "redoubt host list",
                      with_session(list_hosts)});
  commands.push_back({"host show",
                      "Show what runs on a host.",
                      {kHostName},
                      "redoubt host show db1",
                      with_session([](const Session& session) {
                        return session.show_get(path_to("/hosts", session.arguments.text("host")), print_host);
                      })});
  commands.push_back({"host set",
                      "Begin or end a host's maintenance, or undo its drain.",
                      {kHostName, kHostMaintenance, kHostDrained, kDryRun},
                      "redoubt host set db1 --maintenance on",
                      with_session(set_host)});
  commands.push_back(
      {"host restart",
       "Restart hosts one at a time, each once that is safe, and then even out the primaries.",
       {texts("hosts", "The hosts. The default is all that are not down."),
        text("--exec", "A shell command that restarts $REDOUBT_HOST. Without it, restart each when told."),
        integer("--timeout", "Seconds to wait for each step, such as a host's return. The default is 600."), kDryRun},
       "redoubt host restart --exec 'ssh \"$REDOUBT_HOST_ADDRESS\" sudo systemctl restart \"redoubt-*\"'",
       with_session(restart_hosts)});
  commands.push_back({"resilience",
                      "Say what the loss of each zone and host would do now.",
                      {text("--host", "Only this host, with every group that it affects."),
                       text("--zone", "Only this zone, with every group that it affects.")},
                      "redoubt resilience --zone a",
                      with_session(show_resilience)});
}

}  // namespace redoubt::cli
