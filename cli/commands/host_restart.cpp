#include "cli/commands/host_restart.h"

#include <algorithm>
#include <random>
#include <thread>

#include "cli/commands/operators_command.h"
#include "common/net/address.h"

namespace redoubt::cli {

namespace {

bool is_member_up(const json::value& member) { return member.at("state") == "up"; }
bool is_safe_to_lose(const json::value& host) { return host.at("if_lost").at("safe").as_bool(); }
bool is_in_maintenance(const json::value& host) { return host.at("maintenance").as_bool(); }

bool serves_or_votes(const json::value& host) {
  const auto votes = [](const json::value& sentinel) { return sentinel.at("votes").as_bool(); };
  return host.at("node_count") != 0 || std::ranges::any_of(host.at("sentinels").as_array(), votes);
}

// Another host that may go down at any moment. One that is down already counts in what the loss of `host` would do.
const json::value* find_rival(const json::value& hosts, const json::value& host) {
  if (!serves_or_votes(host)) return nullptr;
  for (const json::value& other : hosts.as_array()) {
    if (other.at("name") == host.at("name") || other.at("state") == "down") continue;
    if (is_in_maintenance(other) && serves_or_votes(other)) return &other;
  }
  return nullptr;
}

// Why `host` must not go down now, or nothing.
std::string obstacle_to_restart(const json::value& hosts, const json::value& host) {
  if (!is_safe_to_lose(host))
    return fmt::format("without host {}: {}", field(host, "name"), field(host.at("if_lost"), "summary"));
  const json::value* rival = find_rival(hosts, host);
  if (rival == nullptr) return "";
  return fmt::format(
      "host {0} is in maintenance, and may be about to go down. If nobody is working on it, finish it with "
      "`redoubt host restart {0}`, or run `redoubt host set {0} --maintenance off`.",
      field(*rival, "name"));
}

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
    TRY(take_turn());
    if (const Outcome restarted = restart(); !restarted) {
      return Failure(restarted.error().code,
                     fmt::format("{}. No other host was restarted, and {} stays in maintenance until you run this "
                                 "again or end it with redoubt host set",
                                 restarted.error().message, name_));
    }
    TRY(set_maintenance(false));
    session_.say(fmt::format("Host {} is back in sync, and its maintenance has ended", name_));
    return {};
  }

 private:
  // Yields this host once `condition` holds for all the hosts and for this one, as they were at one moment.
  Result<json::value, Failure> wait_for_hosts(
      std::string_view what, const std::function<bool(const json::value&, const json::value&)>& condition) const {
    return session_.wait_for({"GET", path_}, what, [&](const json::value&) {
      Result<json::array, Failure> listed = session_.api.list("/hosts");
      if (!listed) return false;
      const json::value hosts = listed.take();
      const json::value* host = find_by(hosts, "name", name_);
      return host != nullptr && condition(hosts, *host);
    });
  }

  Result<json::value, Failure> wait_until_safe() const {
    std::string told;
    return wait_for_hosts(fmt::format("the loss of host {} to be safe", name_),
                          [&](const json::value& hosts, const json::value& host) {
                            const std::string obstacle = obstacle_to_restart(hosts, host);
                            if (!obstacle.empty() && std::exchange(told, obstacle) != obstacle)
                              session_.say("Waiting, since " + obstacle);
                            return obstacle.empty();
                          });
  }

  // Of two runs that mark their hosts at once, at least one sees the other's mark afterwards. Whoever does steps back
  // for a random time, so that none waits while it holds a mark that the other waits for.
  Outcome take_turn() const {
    constexpr unsigned kLongestPauseMs = 1000;
    while (true) {
      const json::value found = TRY(wait_until_safe());
      if (is_in_maintenance(found)) return {};
      TRY(set_maintenance(true));
      bool is_alone = false;
      TRY(wait_for_hosts(fmt::format("host {} to be in maintenance", name_),
                         [&](const json::value& hosts, const json::value& host) {
                           is_alone = find_rival(hosts, host) == nullptr;
                           return is_in_maintenance(host);
                         }));
      if (is_alone) return {};
      TRY(set_maintenance(false));
      std::this_thread::sleep_for(Millis(std::random_device()() % kLongestPauseMs));
    }
  }

  Outcome set_maintenance(bool on) const {
    TRY(session_.send_patiently({"PATCH", path_, {{"maintenance", on}}}));
    return {};
  }

  Outcome move_primary(const std::string& name) const {
    json::value hosts;
    const auto has_target = [&](const json::value& group) {
      Result<json::array, Failure> listed = session_.api.list("/hosts");
      if (!listed) return false;
      hosts = listed.take();
      return best_elsewhere(group, hosts) != nullptr;
    };
    const json::value group =
        TRY(session_.wait_for_group(name, fmt::format("a successor in group {}", name), has_target));
    const json::value* target = best_elsewhere(group, hosts);
    if (field(*find_by(group.at("nodes"), "role", "primary"), "host") != name_) return {};
    session_.say(fmt::format("Switching {} over to {}", name, field(*target, "address")));
    return session_.complete({"POST", path_to("/groups", name, "/switchover"), {{"to", target->at("id")}}});
  }

  // The node on another host that is the primary, or would be promoted first of those on hosts not in maintenance.
  const json::value* best_elsewhere(const json::value& group, const json::value& hosts) const {
    const json::value* best = nullptr;
    const auto rank = [](const json::value& node) { return node.at("promotion").at("rank").as_int64(); };
    for (const json::value& node : group.at("nodes").as_array()) {
      if (field(node, "host") == name_) continue;
      if (node.at("role") == "primary") return &node;
      const json::value* host = find_by(hosts, "name", field(node, "host"));
      if (host == nullptr || is_in_maintenance(*host)) continue;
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
  const json::array chosen = TRY(hosts_to_restart(session));
  // The others would wait for those in maintenance.
  json::array hosts;
  std::ranges::copy_if(chosen, std::back_inserter(hosts), is_in_maintenance);
  std::ranges::remove_copy_if(chosen, std::back_inserter(hosts), is_in_maintenance);
  for (const json::value& host : hosts) {
    const std::string wait = is_safe_to_lose(host)
                                 ? ""
                                 : " It must wait until its loss is safe. Now: " + field(host.at("if_lost"), "summary");
    session.say(fmt::format("Host {} restarts once its primaries ({} now) have moved away.{}", field(host, "name"),
                            field(host, "primary_count"), wait));
    if (is_in_maintenance(host))
      session.say(fmt::format("Host {} is in maintenance already. Its restart will end that.", field(host, "name")));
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
