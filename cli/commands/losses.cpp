// What an operator does after a possible loss.
#include "cli/commands/commands.h"
#include "cli/commands/tables.h"
#include "cli/framework/session.h"

namespace redoubt::cli {

namespace {

Outcome acknowledge(const Session& session) {
  return session.change({"POST", path_to("/groups", session.arguments.text("group"), "/acknowledge")}, Risk::kNone,
                        print_group);
}

Outcome discard(const Session& session) {
  const std::string all = path_to("/nodes", session.arguments.text("node"), "/set-aside");
  return session.change({"DELETE", path_to(all, session.arguments.text("name"))}, Risk::kDestructive,
                        [](const json::value&) { print_line("Discarded."); });
}

}  // namespace

void add_loss_commands(Commands& commands) {
  commands.push_back({"group acknowledge",
                      "Acknowledge that a group may have lost writes, which ends that finding.",
                      {required(text("group", "The group's name.")), kDryRun},
                      "redoubt group acknowledge orders",
                      with_session(acknowledge)});
  commands.push_back({"node discard",
                      "Delete data that a node has set aside.",
                      {required(text("node", "The node's address or id.")),
                       required(text("name", "Its name, as `redoubt doctor` gives it.")), kDryRun},
                      "redoubt node discard 10.0.0.1:6379 set-aside-20270301T020000.000Z.rdb --yes",
                      with_session(discard)});
}

}  // namespace redoubt::cli
