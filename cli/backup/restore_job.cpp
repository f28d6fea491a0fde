#include "cli/backup/restore_job.h"

#include <ctime>

#include "cli/commands/moment.h"

namespace redoubt::cli {
namespace {

const Option kRestoreAt =
    text("--at", R"(The moment: "14:02", "2027-03-01 14:02", "10m ago". The default is the latest.)");
const Option kRestoreReplace = flag("--replace", "With --match: replace the keys that exist.");

// Each is the request's field of the same name.
std::vector<Option> restore_fields() {
  return {text("--into", "The group or cluster to fill. One that does not exist is made of spares."),
          text("--backup", "In place of --at: a backup's id, from `backups list`."),
          text("--match", "Only the keys that match this pattern, into a target that may hold data."),
          kRestoreReplace,
          choice("--users", {"on", "off"}, "Restore the users too. The default is on, unless the target has its own."),
          integer("--shards", "Of a cluster that is made. The default is as many as were backed up."),
          integer("--size", "The nodes of each group that is made.")};
}

// Abseil knows zones only by name, and would take a TZ such as JST-9 for UTC.
absl::TimeZone local_zone(UnixMillis now) {
  const absl::TimeZone zone = absl::LocalTimeZone();
  const std::time_t seconds = count_of(now) / 1000;
  std::tm parts{};
  localtime_r(&seconds, &parts);
  const bool agrees = zone.At(absl::FromTimeT(seconds)).offset == parts.tm_gmtoff;
  return agrees ? zone : absl::FixedTimeZone(static_cast<int>(parts.tm_gmtoff));
}

Failure offer_nearest_moment(Failure refusal) {
  constexpr std::string_view kLead = "the nearest moment that can be is ";
  const std::size_t lead = refusal.field == "at" ? refusal.message.find(kLead) : std::string::npos;
  if (lead == std::string::npos) return refusal;
  const std::size_t start = lead + kLead.size();
  const std::string nearest = refusal.message.substr(start, refusal.message.find(" (", start) - start);
  refusal.message +=
      fmt::format(R"({} For the nearest moment, give --at "{}")", refusal.message.ends_with('.') ? "" : ".", nearest);
  return refusal;
}

}  // namespace

std::vector<Option> restore_job_options() { return concatenated({{kRestoreAt}, restore_fields(), {kDryRun, kNoWait}}); }

Outcome run_restore_job(const Session& session) {
  json::object body = session.fields(restore_fields());
  if (session.arguments.has("--from")) body["from"] = session.arguments.text("--from");
  if (session.arguments.has(kRestoreAt.name)) {
    const std::string typed = session.arguments.text(kRestoreAt.name);
    const UnixMillis now = wall_now();
    const absl::TimeZone zone = local_zone(now);
    const Result<UnixMillis> moment = parse_moment(typed, now, zone);
    if (!moment) return Failure(Exit::kUsage, "--at: " + moment.error().message);
    session.say(fmt::format(R"(Reading "{}" as {}.)", typed, describe_moment(*moment, zone)));
    body["at"] = count_of(*moment);
  }
  const Risk risk = session.arguments.has(kRestoreReplace.name) ? Risk::kDestructive : Risk::kNone;
  const Outcome restored = session.change({"POST", "/restores", body}, risk, print_job);
  return restored ? Outcome() : offer_nearest_moment(restored.error());
}

}  // namespace redoubt::cli
