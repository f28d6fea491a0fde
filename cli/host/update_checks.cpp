#include "cli/host/update_checks.h"

#include <fmt/format.h>

#include <algorithm>

#include "cli/framework/output.h"
#include "common/os/asio_loop.h"

namespace redoubt::cli {
namespace {

using Harms = std::vector<std::string>;

struct FleetView {
  json::value hosts;
  json::value own;
  json::array groups;  // Those with a node here, if its memory is to shrink.
};

Result<FleetView, Failure> view_fleet(const Installation& installation, bool with_groups) {
  const setup::HostSettings& settings = installation.record()->settings;
  // An address that the machine has lost may take a minute to fail.
  if (os::AsioLoop loop; !loop.listen({settings.address, 0}, [](auto) {})) {
    return Failure(error("this machine no longer has the address {}", settings.address));
  }
  const Api api = TRY(installation.api());
  const json::value resilience = TRY(api.get(with_query("/resilience", "host", settings.name)));
  if (resilience.at("stale").as_bool()) return Failure(error("the sentinels have no quorum"));
  FleetView view;
  view.hosts = TRY(api.list("/hosts"));
  view.own = TRY(api.get(path_to("/hosts", settings.name)));
  if (!with_groups) return view;
  for (const json::value& node : view.own.at("nodes").as_array()) {
    view.groups.push_back(TRY(api.get(path_to("/groups", field(node, "group")))));
  }
  return view;
}

// As with a join, a machine may take the name of one that is down.
Outcome check_new_name(const FleetView& view, const std::string& name) {
  if (const json::value* other = find_by(view.hosts, "name", name); other != nullptr && other->at("state") != "down") {
    return Failure(error("another host is already named {}. Give this one another name", name));
  }
  for (const std::string_view mark : {"maintenance", "drained"}) {
    if (!view.own.at(mark).as_bool()) continue;
    return Failure(
        error("this host has the mark `{}`, which would stay with its old name. First end it with "
              "`redoubt host set {} --{} off`",
              mark, field(view.own, "name"), mark));
  }
  return {};
}

// A replica that is down or behind will have to hold what its primary does.
std::int64_t memory_needed(const json::value& group, const std::string& host) {
  std::int64_t most = 0;
  for (const json::value& node : group.at("nodes").as_array()) {
    if (node.at("used_memory").is_null() || (node.at("role") != "primary" && field(node, "host") != host)) continue;
    most = std::max(most, node.at("used_memory").to_number<std::int64_t>());
  }
  return most;
}

Harms known_harms(const FleetView& view, const setup::HostSettings& wanted) {
  Harms harms;
  for (const json::value& group : view.groups) {
    const std::int64_t needed = memory_needed(group, field(view.own, "name"));
    if (needed <= wanted.node_memory) continue;
    harms.push_back(
        fmt::format("Group {} needs {}, and with {} its node here would evict keys, or refuse writes, as its primary.",
                    field(group, "name"), as_bytes(needed), as_bytes(wanted.node_memory)));
  }
  const json::value& impact = view.own.at("if_lost");
  if (impact.at("stop_writes") != 0) {
    harms.push_back(
        fmt::format("This host's services must restart, and without it: {} Writes stop until the services are back{}.",
                    field(impact, "summary"),
                    impact.at("lose_data") != 0 ? ", and data that is only here is kept only if it is on disk" : ""));
  }
  return harms;
}

}  // namespace

bool needs_restart(const setup::HostSettings& before, const setup::HostSettings& wanted) {
  return wanted.name != before.name || wanted.zone != before.zone || wanted.address != before.address ||
         wanted.node_memory != before.node_memory;
}

Result<Harms, Failure> harms_of_update(const Installation& installation, const setup::HostSettings& wanted) {
  const setup::HostSettings& before = installation.record()->settings;
  if (!installation.record()->has_served || !needs_restart(before, wanted)) return Harms();
  const bool renames = wanted.name != before.name;
  const bool shrinks = wanted.node_memory < before.node_memory;
  const Result<FleetView, Failure> view = view_fleet(installation, shrinks);
  if (view) {
    if (renames) TRY(check_new_name(*view, wanted.name));
    return known_harms(*view, wanted);
  }
  // A new address is how a host that is cut off gets back.
  if (wanted.address != before.address && !renames && !shrinks) return Harms();
  return Harms{fmt::format("The fleet cannot be asked ({}), so the restart may stop writes{}{}.", view.error().message,
                           shrinks ? ", the data may not fit" : "",
                           renames ? ", the name may be taken, and a mark may be lost" : "")};
}

}  // namespace redoubt::cli
