#include <algorithm>

#include "cli/apply/difference.h"
#include "cli/commands/commands.h"
#include "cli/commands/node_settings.h"
#include "cli/framework/session.h"
#include "common/base/files.h"

namespace redoubt::cli {

namespace {

Result<PresentFleet, Failure> read_present(const Session& session, const FleetFile& wanted) {
  PresentFleet present{TRY(session.api.get("/topology"))};
  if (present.topology.at("stale").as_bool()) {
    return Failure(Exit::kUnavailable, "the sentinels have no quorum: " + field(present.topology, "stale_reason"));
  }
  for (const WantedGroup& group : wanted.groups) {
    if (group.settings.empty() || find_by(present.topology.at("groups"), "name", group.name) == nullptr) continue;
    present.settings[group.name] = TRY(session.api.get(path_to("/groups", group.name, "/settings")));
  }
  for (const WantedCluster& cluster : wanted.clusters) {
    if (cluster.settings.empty() || find_by(present.topology.at("clusters"), "name", cluster.name) == nullptr) continue;
    present.cluster_settings[cluster.name] = TRY(session.api.get(path_to("/clusters", cluster.name, "/settings")));
  }
  return present;
}

Outcome take_step(const Session& session, const Step& step) {
  if (!step.after_sync_of.empty()) {
    const auto synced = [&](const json::value& group) {
      return std::ranges::all_of(step.nodes_in_sync, [&](const std::string& address) {
        const json::value* node = find_by(group.at("nodes"), "address", address);
        return node != nullptr && node->at("in_sync").as_bool() && node->at("state") == "up";
      });
    };
    TRY(session.wait_for_group(step.after_sync_of, fmt::format("group {} to be in sync", step.after_sync_of), synced));
  }
  return session.complete(step.request);
}

Outcome apply(const Session& session) {
  const std::string path = session.arguments.text("file");
  const Result<std::string> text = read_file(path == "-" ? "/dev/stdin" : path);
  const Result<FleetFile> wanted = text ? parse_fleet_file(*text, path) : text.error();
  if (!wanted) return Failure(Exit::kUsage, wanted.error().message);
  const bool prune = session.arguments.has("--prune");
  const PresentFleet present = TRY(read_present(session, *wanted));
  const Result<std::vector<Step>> steps = plan_steps(*wanted, present, prune);
  if (!steps) return Failure(Exit::kUsage, steps.error().message);

  json::array changes;
  for (const Step& step : *steps) {
    session.say(step.description);
    changes.emplace_back(step.description);
    for (const auto& [group, shown] : present.settings) {
      if (step.request.path != path_to("/groups", group, "/settings")) continue;
      if (const std::optional<std::string> caveat = why_not_lasting(shown)) session.say("  " + *caveat);
    }
  }
  const bool acts = !steps->empty() && !session.arguments.has("--dry-run");
  const bool can_lose_data = prune || std::ranges::any_of(*steps, &Step::can_lose_data);
  if (acts) TRY(session.confirm(can_lose_data ? Risk::kDestructive : Risk::kDisruptive));
  for (std::size_t i = 0; acts && i < steps->size(); ++i) {
    const Outcome taken = take_step(session, (*steps)[i]);
    if (taken) continue;
    return Failure(taken.error().code, fmt::format("stopped at change {} of {} ({}): {}", i + 1, steps->size(),
                                                   (*steps)[i].description, taken.error().message));
  }
  session.show(json::object{{"changes", changes}, {"applied", acts}}, [&](const json::value&) {
    print_line(acts             ? "Applied."
               : steps->empty() ? "The fleet matches the file: nothing to change."
                                : "Nothing was changed.");
  });
  return {};
}

}  // namespace

void add_apply_command(Commands& commands) {
  commands.push_back(
      {"apply",
       "Show how the fleet differs from a YAML file, and make it match.",
       {required(text("file", "The file, or - for standard input.")),
        flag("--prune", "Also delete groups and clusters that the file does not list."), kDryRun, kTimeout},
       "redoubt apply fleet.yaml --dry-run",
       with_session(apply)});
}

}  // namespace redoubt::cli
