#include "cli/apply/backup_difference.h"

#include <algorithm>

#include "cli/commands/backup_policy.h"

namespace redoubt::cli {

namespace {

bool is_backed_up(const json::value* whole) { return whole != nullptr && backup_policy_of(*whole) != nullptr; }

Result<std::vector<std::string>> require_destination(const json::value& backups) {
  if (!backups.at("destination").is_null()) return std::vector<std::string>();
  return error("the cluster daemon has nowhere to keep backups: set backup-to in its configuration");
}

// `now` is null if earlier steps make it, or take it out of its cluster.
std::optional<Step> policy_step(const std::string& what, const std::string& path, const json::value& wanted,
                                const json::value* now) {
  const std::string subject = "backups of " + what;
  const Request request{"PATCH", path, {{"backup", wanted}}};
  if (wanted.is_null()) {
    Step step = rehearsed("- " + subject, request, now == nullptr);
    step.notes.emplace_back("Those that were taken stay at the destination.");
    return step;
  }
  const json::value* held = now != nullptr ? backup_policy_of(*now) : nullptr;
  const std::optional<Step> difference = patch_step(subject, path, wanted.as_object(), held);
  if (held != nullptr && !difference) return std::nullopt;
  Step step = rehearsed(difference ? difference->description : "~ " + subject, request, now == nullptr);
  if (held == nullptr) step.description.front() = '+';
  if (now == nullptr) step.rehearsals.push_back({.request = {"GET", "/backups?limit=1"}, .judge = require_destination});
  const json::value* keep = wanted.as_object().if_contains("keep_ms");
  if (held != nullptr && keep != nullptr && keep->as_int64() < held->at("keep_ms").as_int64()) {
    step.notes.emplace_back("Older backups are then deleted.");
  }
  return step;
}

}  // namespace

std::optional<Step> backup_step(const WantedGroup& group, const PresentFleet& present) {
  const json::value* now = present.group(group.name);
  if (!group.backup || (group.backup->is_null() && !is_backed_up(now))) return std::nullopt;
  const bool is_free = now != nullptr && now->at("cluster").is_null();
  return policy_step("group " + group.name, path_to("/groups", group.name), *group.backup, is_free ? now : nullptr);
}

std::optional<Step> backup_step(const WantedCluster& cluster, const PresentFleet& present) {
  const json::value* now = present.cluster(cluster.name);
  // A new cluster takes the setting over from its groups.
  const auto passes_it_on = [&](const std::string& group) { return is_backed_up(present.group(group)); };
  const bool will_have_it = now != nullptr ? is_backed_up(now) : std::ranges::any_of(cluster.groups, passes_it_on);
  if (!cluster.backup || (cluster.backup->is_null() && !will_have_it)) return std::nullopt;
  return policy_step("cluster " + cluster.name, path_to("/clusters", cluster.name), *cluster.backup, now);
}

}  // namespace redoubt::cli
