#include "cli/commands/host_restart.h"

#include <algorithm>

#include "cli/commands/operators_command.h"
#include "common/net/address.h"

namespace redoubt::cli {

namespace {

bool is_member_up(const json::value& member) { return member.at("state") == "up"; }
bool is_safe_to_lose(const json::value& host) { return host.at("if_lost").at("safe").as_bool(); }

// Where a command can reach the machine, if its name is not one that resolves.
std::string machine_address(const json::value& host) {
  for (const std::string_view kind : {"nodes", "sentinels", "spares"}) {
    const json::array& members = host.at(kind).as_array();
    if (!members.empty()) return net::parse_address(field(members.front(), "address")).take().host;
  }
  return field(host, "name");
}

// Whether all that was up `before` is so again, with each node in a new run and in sync.
bool has_returned(const json::value& before, const json::value& now) {
  const auto node_is_back = [&](const json::value& old) {
    const json::value* node = find_by(now.at("nodes"), "id", field(old, "id"));
    // A node that lost its directory is at the same address under a new id.
    if (node == nullptr) node = find_by(now.at("nodes"), "address", field(old, "address"));
    if (node == nullptr || old.at("state") == "down") return true;
    return node->at("run_id") != old.at("run_id") && is_member_up(*node) && node->at("in_sync").as_bool();
  };
  const auto count_up = [](const json::value& host, std::string_view kind) {
    return std::ranges::count_if(host.at(kind).as_array(), is_member_up);
  };
  return std::ranges::all_of(before.at("nodes").as_array(), node_is_back) &&
         count_up(now, "sentinels") >= count_up(before, "sentinels") &&
         count_up(now, "spares") >= count_up(before, "spares");
}

class HostRestart {
 public:
  HostRestart(const Session& session, std::string name)
      : session_(session), name_(std::move(name)), path_(path_to("/hosts", name_)) {}

  Outcome run() const {
    TRY(wait_until_safe());
    TRY(set_maintenance(true));
    if (const Outcome restarted = restart(); !restarted) {
      return Failure(restarted.error().code,
                     fmt::format("{}. No other host was restarted, and {} stays in maintenance until you run this "
                                 "again or end it with redoubt host set",
                                 restarted.error().message, name_));
    }
    TRY(set_maintenance(false));
    session_.say(fmt::format("Host {} is back in sync", name_));
    return {};
  }

 private:
  Result<json::value, Failure> wait_until_safe() const {
    std::string told;
    return session_.wait_for({"GET", path_}, fmt::format("the loss of host {} to be safe", name_),
                             [&](const json::value& host) {
                               const std::string harm = field(host.at("if_lost"), "summary");
                               if (!is_safe_to_lose(host) && std::exchange(told, harm) != harm)
                                 session_.say(fmt::format("Waiting, since without host {}: {}", name_, harm));
                               return is_safe_to_lose(host);
                             });
  }

  Outcome set_maintenance(bool on) const {
    TRY(session_.send_patiently({"PATCH", path_, {{"maintenance", on}}}));
    return {};
  }

  Outcome move_primary(const std::string& name) const {
    const auto has_target = [&](const json::value& group) { return best_elsewhere(group) != nullptr; };
    const json::value group =
        TRY(session_.wait_for_group(name, fmt::format("a successor in group {}", name), has_target));
    const json::value* target = best_elsewhere(group);
    if (field(*find_by(group.at("nodes"), "role", "primary"), "host") != name_) return {};
    session_.say(fmt::format("Switching {} over to {}", name, field(*target, "address")));
    return session_.complete({"POST", path_to("/groups", name, "/switchover"), {{"to", target->at("id")}}});
  }

  // The node on another host that is the primary, or would be promoted first.
  const json::value* best_elsewhere(const json::value& group) const {
    const json::value* best = nullptr;
    const auto rank = [](const json::value& node) { return node.at("promotion").at("rank").as_int64(); };
    for (const json::value& node : group.at("nodes").as_array()) {
      if (field(node, "host") == name_) continue;
      if (node.at("role") == "primary") return &node;
      if (node.at("promotion").at("eligible").as_bool() && (best == nullptr || rank(node) < rank(*best))) best = &node;
    }
    return best;
  }

  // Yields the host once it is safe to lose and runs no primary.
  Result<json::value, Failure> move_primaries() const {
    constexpr int kMostFailures = 3;
    for (int failures = 0;;) {
      const json::value host = TRY(wait_until_safe());
      if (host.at("primary_count") == 0) return host;
      for (const json::value& node : host.at("nodes").as_array()) {
        if (node.at("role") != "primary") continue;
        // A failover, or another switchover, may have come first.
        if (const Outcome moved = move_primary(field(node, "group")); !moved && ++failures >= kMostFailures)
          return moved.error();
      }
    }
  }

  Outcome restart() const {
    const json::value before = TRY(move_primaries());
    const std::string zone = before.at("zone").is_null() ? "" : field(before, "zone");
    if (!restart_by_operator(
            session_, "host " + name_,
            {{"REDOUBT_HOST", name_}, {"REDOUBT_HOST_ADDRESS", machine_address(before)}, {"REDOUBT_ZONE", zone}})) {
      return Failure(error("the command failed for host {}", name_));
    }
    // Only nodes tell of their runs. With none, and no command that has returned, the host must be seen to go.
    if (before.at("node_count") == 0 && !session_.arguments.has("--exec")) {
      TRY(session_.wait_for({"GET", path_}, fmt::format("host {} to stop", name_),
                            [&](const json::value& now) { return !has_returned(before, now); }));
    }
    TRY(session_.wait_for({"GET", path_}, fmt::format("host {} to restart and be in sync", name_),
                          [&](const json::value& now) { return has_returned(before, now); }));
    return {};
  }

  const Session& session_;
  const std::string name_;
  const std::string path_;
};

Result<json::array, Failure> hosts_to_restart(const Session& session) {
  json::array hosts;
  for (const std::string& name : session.arguments.texts("hosts")) {
    if (find_by(hosts, "name", name) == nullptr) hosts.push_back(TRY(session.api.get(path_to("/hosts", name))));
  }
  if (!hosts.empty()) return hosts;
  const json::array all = TRY(session.api.list("/hosts?order=zone"));
  for (const json::value& host : all) {
    if (host.at("state") == "down") {
      session.say(fmt::format("Host {} is down, and is left out.", field(host, "name")));
    } else {
      hosts.push_back(host);
    }
  }
  return hosts;
}

}  // namespace

Outcome restart_hosts(const Session& session) {
  const json::array hosts = TRY(hosts_to_restart(session));
  for (const json::value& host : hosts) {
    const std::string wait = is_safe_to_lose(host)
                                 ? ""
                                 : " It must wait until its loss is safe. Now: " + field(host.at("if_lost"), "summary");
    session.say(fmt::format("Host {} restarts once its primaries ({} now) have moved away.{}", field(host, "name"),
                            field(host, "primary_count"), wait));
  }
  json::array restarted;
  if (!session.arguments.has("--dry-run")) {
    TRY(session.confirm(Risk::kDisruptive));
    for (const json::value& host : hosts) {
      TRY(HostRestart(session, field(host, "name")).run());
      restarted.push_back(host.at("name"));
    }
    session.say("Evening out the primaries");
    TRY(outcome_of_job(TRY(session.wait_for_job(TRY(session.send_patiently({"POST", "/balance"}))))));
  }
  session.show(json::object{{"restarted", restarted}}, [](const json::value&) {});
  return {};
}

}  // namespace redoubt::cli
