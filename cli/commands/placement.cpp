// Spares, and the jobs that repair the fleet, drain a host and balance.
#include "cli/commands/commands.h"
#include "cli/framework/session.h"

namespace redoubt::cli {

namespace {

const Option kSpare = required(text("spare", "The spare's address or id."));
const Option kDrainedHost = required(text("host", "The host's name."));

std::string limit_or_none(const json::value& bytes) { return bytes == 0 ? "-" : as_bytes(bytes); }

Outcome list_spares(const Session& session) {
  return session.show_list("/spares", {{"SPARE", "address"},
                                       {"HOST", "host"},
                                       {"ZONE", "zone"},
                                       {"MAXMEMORY", "max_memory", limit_or_none},
                                       {"STATE", "state"},
                                       {"WHY", "reason"}});
}

Outcome discard_spare(const Session& session) {
  return session.change({"POST", path_to("/spares", session.arguments.text("spare"), "/discard")}, Risk::kDestructive,
                        [](const json::value&) { print_line("Discarded."); });
}

Outcome run_placement(const Session& session, std::string path) {
  return session.change({"POST", std::move(path)}, Risk::kDisruptive, print_job);
}

}  // namespace

void add_placement_commands(Commands& commands) {
  commands.push_back({"spare", "List the spares, and empty those that hold old data.", {}, "redoubt spare list"});
  commands.push_back({"spare list",
                      "List the nodes that have announced themselves and are in no group.",
                      {},
                      "redoubt spare list",
                      with_session(list_spares)});
  commands.push_back({"spare discard",
                      "Empty a spare that holds data, so that it can be placed.",
                      {kSpare, kDryRun},
                      "redoubt spare discard 10.0.0.4:6379 --yes",
                      with_session(discard_spare)});
  commands.push_back({"host drain",
                      "Move every node, primary and vote off a host, and place nothing more on it.",
                      {kDrainedHost, kDryRun, kNoWait},
                      "redoubt host drain db-3 --dry-run",
                      with_session([](const Session& session) {
                        return run_placement(session, path_to("/hosts", session.arguments.text("host"), "/drain"));
                      })});
  commands.push_back({"balance",
                      "Even out the primaries, and spread groups and voters over the zones and hosts.",
                      {kDryRun, kNoWait},
                      "redoubt balance --dry-run",
                      with_session([](const Session& session) { return run_placement(session, "/balance"); })});
  commands.push_back({"repair",
                      "Replace the members that are down now, even if repair has stopped to ask.",
                      {kDryRun, kNoWait},
                      "redoubt repair --dry-run",
                      with_session([](const Session& session) { return run_placement(session, "/repair"); })});
}

}  // namespace redoubt::cli
