// Sentinels, tokens and the audit history.
#include "cli/commands/commands.h"
#include "cli/commands/history_lists.h"
#include "cli/commands/tables.h"
#include "cli/framework/session.h"

namespace redoubt::cli {

namespace {

const Option kAddress = required(text("address", "The new sentinel's host:port."));
const Option kReplaces = text("--replaces", "The address or id of the sentinel whose place it takes.");
const Option kName = required(text("name", "The token's name."));
const Option kRole = required(choice("--role", {"viewer", "operator", "admin"}, "What it may do."));

Session::Printer saying(std::string_view line) {
  return [line](const json::value&) { print_line(line); };
}

Outcome audit(const Session& session) {
  return show_history(
      session, "/audit",
      {{"AT", "at", as_time},
       {"WHO", "actor"},
       {"FROM", "client"},
       {"STATUS", "status"},
       {"METHOD", "method"},
       {"PATH", "path"},
       {"REQUEST", "", [](const json::value& entry) { return field(entry, "request") + repeats_of(entry); }}},
      history_limit(session));
}

}  // namespace

void add_admin_commands(Commands& commands) {
  commands.push_back({"sentinel", "Change the set of sentinels, one at a time.", {}, "redoubt sentinel list"});
  commands.push_back(
      {"sentinel list", "List the sentinels.", {}, "redoubt sentinel list", with_session([](const Session& session) {
         return session.show_list("/sentinels", sentinel_columns());
       })});
  commands.push_back({"sentinel add",
                      "Admit a running sentinel to the quorum.",
                      {kAddress, kReplaces},
                      "redoubt sentinel add 10.0.0.4:26379 --replaces 10.0.0.1:26379",
                      with_session([](const Session& session) {
                        return session.change({"POST", "/sentinels", session.fields({kAddress, kReplaces})},
                                              Risk::kNone, saying("Admitted."));
                      })});
  commands.push_back({"sentinel remove",
                      "Remove a sentinel from the quorum.",
                      {required(text("sentinel", "Its address or id.")), kDryRun},
                      "redoubt sentinel remove 10.0.0.4:26379",
                      with_session([](const Session& session) {
                        return session.change({"DELETE", path_to("/sentinels", session.arguments.text("sentinel"))},
                                              Risk::kDisruptive, saying("Removed."));
                      })});

  commands.push_back({"token", "Make and revoke named tokens.", {}, "redoubt token create grafana --role viewer"});
  commands.push_back(
      {"token list", "List the named tokens.", {}, "redoubt token list", with_session([](const Session& session) {
         return session.show_list(
             "/tokens",
             {{"TOKEN", "name"}, {"ROLE", "role"}, {"CREATED", "created_at", as_time}, {"BY", "created_by"}});
       })});
  commands.push_back({"token create",
                      "Make a token, and print its secret this once.",
                      {kName, kRole},
                      "redoubt token create grafana --role viewer > grafana.token",
                      with_session([](const Session& session) {
                        return session.change({"POST", "/tokens", session.fields({kName, kRole})}, Risk::kNone,
                                              [](const json::value& token) { print_line(field(token, "token")); });
                      })});
  commands.push_back({"token revoke",
                      "Revoke a token, and end its sessions.",
                      {kName},
                      "redoubt token revoke grafana",
                      with_session([](const Session& session) {
                        return session.change({"DELETE", path_to("/tokens", session.arguments.text("name"))},
                                              Risk::kNone, saying("Revoked."));
                      })});

  commands.push_back(
      {"audit", "List who changed what, newest first.",
       history_options(text("--kind", "Only calls of the route with this operationId, such as createGroup.")),
       "redoubt audit --actor deployer --since 7d", with_session(audit)});
}

}  // namespace redoubt::cli
