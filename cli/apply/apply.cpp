#include <algorithm>

#include "cli/apply/difference.h"
#include "cli/apply/sizes.h"
#include "cli/apply/source_difference.h"
#include "cli/commands/commands.h"
#include "cli/commands/sources.h"
#include "cli/framework/session.h"
#include "common/base/files.h"

namespace redoubt::cli {

namespace {

const Option kPrune = flag("--prune", "Also delete groups and clusters that the file does not list.");
const Option kCheck = flag("--check", "A dry run that exits with 6 if the fleet differs from the file.");

Outcome read_details(const Api& api, const FleetFile& wanted, PresentFleet& present) {
  for (const WantedGroup& group : wanted.groups) {
    if (group.settings.empty() || present.group(group.name) == nullptr) continue;
    present.settings[group.name] = TRY(api.get(path_to("/groups", group.name, "/settings")));
  }
  for (const WantedCluster& cluster : wanted.clusters) {
    if (present.cluster(cluster.name) == nullptr) continue;
    const auto is_affected = [&](const std::string& group) {
      return present.settings.contains(group) || present.group(group) == nullptr;
    };
    if (cluster.settings.empty() && std::ranges::none_of(cluster.groups, is_affected)) continue;
    Result<json::value, Failure> shown = api.get(path_to("/clusters", cluster.name, "/settings"));
    if (!shown && (shown.error().status != 404 || !cluster.settings.empty())) return shown.error();
    if (shown) present.cluster_settings[cluster.name] = shown.take();
  }
  if (!wanted.hosts.empty()) present.hosts = TRY(api.list("/hosts"));
  return {};
}

Result<json::array, Failure> read_open_jobs(const Api& api, const FleetFile& wanted) {
  json::array jobs;
  if (wanted.clusters.empty() && wanted.hosts.empty()) return jobs;
  constexpr std::size_t kNewestJobs = 200;  // Those that have not ended come first.
  for (const json::value& job : TRY(api.list("/jobs", kNewestJobs))) {
    if (job.at("finished_at").is_null()) jobs.push_back(job);
  }
  return jobs;
}

struct ApplyPlan {
  Steps steps;
  std::vector<std::string> remarks;  // On what differs, and is left so.
};

void add_logins(FleetFile& file) {
  const auto add = [](auto& item) {
    if (!item.source.empty()) add_source_login(item.source);
  };
  std::ranges::for_each(file.groups, add);
  std::ranges::for_each(file.clusters, add);
}

Result<ApplyPlan, Failure> make_plan(const Session& session, const FleetFile& file) {
  // Before the topology, or a job that ended between the two would seem to be still to do.
  json::array jobs = TRY(read_open_jobs(session.api, file));
  PresentFleet present = TRY(read_topology(session.api));
  present.jobs = std::move(jobs);
  Result<FleetFile> wanted = name_shards(file, present);
  if (!wanted) return Failure(Exit::kUsage, wanted.error().message);
  TRY(read_details(session.api, *wanted, present));
  add_logins(*wanted);
  std::vector<std::string> remarks = defer_to_sources(*wanted, present);
  json::value placement;
  if (const std::optional<Request> request = placement_request(*wanted, present)) {
    placement = TRY(session.api.send(*request));
  }
  Result<Steps> steps = plan_steps(*wanted, present, placement, session.arguments.has(kPrune.name));
  if (!steps) return Failure(Exit::kUsage, steps.error().message);
  return ApplyPlan{steps.take(), std::move(remarks)};
}

bool tells_nothing(const Failure& refusal, const Rehearsal& rehearsal) {
  // A daemon that lacks one of these fields has not looked at the rest.
  if (refusal.field == "dry_run" || refusal.field == "assumed_settings") return true;
  return rehearsal.is_early && (refusal.status == 404 || refusal.status == 409);
}

Outcome rehearse(const Api& api, Step& step, bool is_dry_run) {
  for (const Rehearsal& rehearsal : step.rehearsals) {
    Request request = rehearsal.request;
    if (request.method == "DELETE") {
      request.path = with_query(request.path, "dry_run", "true");
    } else if (!rehearsal.judge) {
      request.body["dry_run"] = true;
    }
    const Result<json::value, Failure> preview = api.send(request);
    // A token that may only read is enough to watch for drift.
    if (!preview && preview.error().status == 403 && is_dry_run) {
      step.notes.push_back("Not checked: " + preview.error().message);
      return {};
    }
    if (!preview && !tells_nothing(preview.error(), rehearsal)) return preview.error();
    if (preview && rehearsal.judge) {
      const Result<std::vector<std::string>> notes = rehearsal.judge(*preview);
      if (!notes) return Failure(notes.error());
      step.notes.insert(step.notes.end(), notes->begin(), notes->end());
    }
    const json::value* evicted =
        preview && !rehearsal.is_early ? preview->as_object().if_contains("evicted_bytes") : nullptr;
    if (evicted == nullptr || *evicted == 0) continue;
    step.notes.push_back(fmt::format("About {} of keys will be evicted to make room.", as_bytes(*evicted)));
  }
  return {};
}

Outcome reach(const Session& session, const SyncPoint& point) {
  const auto is_settled = [&](const json::value& group) {
    const auto is_in_sync = [&](const std::string& address) {
      const json::value* node = find_by(group.at("nodes"), "address", address);
      return node != nullptr && node->at("in_sync").as_bool() && node->at("state") == "up";
    };
    return group.at("switching_to").is_null() && is_in_sync(field(group, "primary")) &&
           std::ranges::all_of(point.nodes, is_in_sync);
  };
  // A primary that has just died still seems up. The switchover then fails, and the failover does its work.
  constexpr int kMostSwitchovers = 3;
  Outcome switched;
  for (int attempts = 0;; ++attempts) {
    const json::value group =
        TRY(session.wait_for_group(point.group, fmt::format("group {} to be in sync", point.group), is_settled));
    if (point.successor.empty() || std::ranges::count(point.nodes, field(group, "primary")) > 0) return {};
    if (attempts == kMostSwitchovers) return switched;
    switched = session.complete({"POST", path_to("/groups", point.group, "/switchover"), {{"to", point.successor}}});
  }
}

Outcome take_step(const Session& session, const Step& step) {
  if (step.after) TRY(reach(session, *step.after));
  if (!step.job.empty())
    return outcome_of_job(TRY(session.wait_for_job(TRY(session.api.get(path_to("/jobs", step.job))))));
  if (step.request.method.empty()) return {};
  const Outcome done = session.complete(step.request);
  // Meanwhile a repair may have removed the node, or it may have been found at one of the new addresses.
  const bool is_gone = !done && step.after && step.request.method == "DELETE" && done.error().status == 404;
  return is_gone ? Outcome() : done;
}

Outcome apply(const Session& session) {
  const std::string path = session.arguments.text("file");
  const Result<std::string> text = read_file(path == "-" ? "/dev/stdin" : path);
  const Result<FleetFile> file = text ? parse_fleet_file(*text, path) : text.error();
  if (!file) return Failure(Exit::kUsage, file.error().message);
  const bool only_checks = session.arguments.has(kCheck.name);
  const bool is_dry_run = only_checks || session.arguments.has(kDryRun.name);
  ApplyPlan plan = TRY(make_plan(session, *file));
  Steps& steps = plan.steps;
  const auto failure_at = [&](std::size_t i, std::string_view what, const Failure& cause) {
    return Failure(cause.code, fmt::format("{} change {} of {} ({}): {}", what, i + 1, steps.size(),
                                           steps[i].description, cause.message));
  };
  for (std::size_t i = 0; i < steps.size(); ++i) {
    const Outcome rehearsal = rehearse(session.api, steps[i], is_dry_run);
    if (!rehearsal) return failure_at(i, "nothing was changed, since the fleet refuses", rehearsal.error());
  }

  json::array changes;
  json::array notes;
  for (const Step& step : steps) {
    session.say(step.description);
    changes.emplace_back(step.description);
    for (const std::string& note : step.notes) session.say("  " + note);
    notes.emplace_back(json::array(step.notes.begin(), step.notes.end()));
  }
  for (const std::string& remark : plan.remarks) session.say("Note: " + remark);
  const json::array remarks(plan.remarks.begin(), plan.remarks.end());
  const bool acts = !steps.empty() && !is_dry_run;
  const bool can_lose_data = session.arguments.has(kPrune.name) || std::ranges::any_of(steps, &Step::can_lose_data);
  if (acts) TRY(session.confirm(can_lose_data ? Risk::kDestructive : Risk::kDisruptive));
  for (std::size_t i = 0; acts && i < steps.size(); ++i) {
    if (const Outcome taken = take_step(session, steps[i]); !taken) return failure_at(i, "stopped at", taken.error());
  }
  const json::object report{{"changes", changes}, {"notes", notes}, {"remarks", remarks}, {"applied", acts}};
  session.show(report, [&](const json::value&) {
    print_line(acts              ? "Applied."
               : !steps.empty()  ? "Nothing was changed."
               : remarks.empty() ? "The fleet matches the file: nothing to change."
                                 : "Otherwise the fleet matches the file: nothing to change.");
  });
  return only_checks && !steps.empty() ? Failure(Exit::kDrift, "") : Outcome();
}

}  // namespace

void add_apply_command(Commands& commands) {
  commands.push_back({"apply",
                      "Show how the fleet differs from a YAML file, and make it match.",
                      {required(text("file", "The file, or - for standard input.")), kPrune, kDryRun, kCheck, kTimeout},
                      "redoubt apply fleet.yaml --dry-run",
                      with_session(apply)});
}

}  // namespace redoubt::cli
