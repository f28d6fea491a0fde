#include "cli/commands/backup_policy.h"

#include "cli/commands/durations.h"
#include "common/topology/backup.h"

namespace redoubt::cli {

namespace {

const Option kBackupSwitch = choice("--backup", {"on", "off"}, "off stops the backups, and keeps those there are.");
const Option kBackupEvery = text("--backup-every", "The time between snapshots, such as 6h. The default is 1d.");
const Option kBackupKeep = text("--backup-keep", "How far back restores can go, such as 30d. The default is 7d.");
const Option kBackupContinuous =
    choice("--backup-continuous", {"on", "off"}, "Store every write too, to restore any moment. The default is on.");

Result<std::int64_t, Failure> read_backup_span(const Arguments& arguments, const Option& option) {
  using topology::BackupPolicy;
  const std::optional<Millis> span = parse_duration(arguments.text(option.name));
  if (span && *span >= BackupPolicy::kShortest && *span <= BackupPolicy::kLongest) return span->count();
  return Failure(Exit::kUsage, fmt::format("{} takes a length of time such as 90m, 6h or 7d, from {} to 100 years",
                                           option.name, duration_text(BackupPolicy::kShortest)));
}

}  // namespace

std::vector<Option> backup_policy_options() { return {kBackupSwitch, kBackupEvery, kBackupKeep, kBackupContinuous}; }

Outcome add_backup_policy(const Arguments& arguments, json::object& body) {
  json::object policy;
  if (arguments.has(kBackupEvery.name)) policy["every_ms"] = TRY(read_backup_span(arguments, kBackupEvery));
  if (arguments.has(kBackupKeep.name)) policy["keep_ms"] = TRY(read_backup_span(arguments, kBackupKeep));
  if (arguments.has(kBackupContinuous.name)) policy["continuous"] = arguments.text(kBackupContinuous.name) == "on";
  if (arguments.text(kBackupSwitch.name) == "off") {
    if (!policy.empty()) return Failure(Exit::kUsage, "--backup off takes none of the other --backup options");
    body["backup"] = nullptr;
  } else if (arguments.has(kBackupSwitch.name) || !policy.empty()) {
    body["backup"] = std::move(policy);
  }
  return {};
}

Risk backup_policy_risk(const Arguments& arguments) {
  return arguments.text(kBackupSwitch.name) == "off" || arguments.has(kBackupKeep.name) ? Risk::kDisruptive
                                                                                        : Risk::kNone;
}

const json::value* backup_policy_of(const json::value& whole) {
  const json::value* policy = whole.as_object().if_contains("backup");
  return policy != nullptr && !policy->is_null() ? policy : nullptr;
}

std::string describe_backup_policy(const json::value& policy) {
  return fmt::format("every {}, kept for {}, {}", duration_text(Millis(policy.at("every_ms").as_int64())),
                     duration_text(Millis(policy.at("keep_ms").as_int64())),
                     policy.at("continuous").as_bool() ? "continuous" : "snapshots only");
}

}  // namespace redoubt::cli
