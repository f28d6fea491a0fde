#include "cli/framework/session.h"

#include <unistd.h>

#include <algorithm>
#include <boost/json/serialize.hpp>
#include <cstdio>
#include <thread>

#include "common/base/split.h"
#include "common/base/text.h"

namespace redoubt::cli {

namespace {

bool is_job(const json::value& value) { return value.as_object().contains("progress"); }
bool has_ended(const json::value& job) { return !job.at("finished_at").is_null(); }
bool is_backup_work(const json::value& job) { return job.at("kind") == "backup" || job.at("kind") == "restore"; }

// A cluster daemon of 0.1.0 gives none.
const json::array& steps_in(const json::value& job) {
  static const json::array kNone;
  const json::value* steps = job.as_object().if_contains("steps");
  return steps != nullptr ? steps->as_array() : kNone;
}

std::string progress_of(const json::value& job) {
  const json::array& steps = steps_in(job);
  if (steps.empty()) return progress_line(job.at("progress"), !is_backup_work(job));
  const auto is_done = [](const json::value& step) { return step.at("state") == "done"; };
  return fmt::format("{} of {} steps done", std::ranges::count_if(steps, is_done), steps.size());
}

void print_backup_outcome(const json::value& job) {
  const json::value* outcome = job.as_object().if_contains("outcome");
  if (outcome == nullptr) return;
  const std::string keys = field(*outcome, "keys") + (outcome->at("keys") == 1 ? " key" : " keys");
  if (job.at("kind") == "backup")
    return print_line(fmt::format("Backup {} holds {}.", field(*outcome, "backup"), keys));
  print_line(fmt::format("Wrote {}, kept {} that existed, and left out {} that had expired.", keys,
                         field(*outcome, "existing"), field(*outcome, "expired")));
  print_line(job.at("restore").at("users").as_bool() ? "Users were restored." : "Users were not restored.");
}

void print_placement_plan(const json::value& plan) {
  std::size_t number = 0;
  for (const json::value& step : steps_in(plan)) {
    print_line(fmt::format("{}. {}", ++number, field(step, "summary")));
    print_line("   " + field(step, "reason"));
  }
  const json::array& unmet = plan.at("unmet").as_array();
  if (number == 0) print_line(unmet.empty() ? "Nothing needs to be done." : "Nothing can be done now.");
  for (const json::value& sentence : unmet) print_line(text_of(sentence));
}

void print_preview(const json::value& preview) {
  if (preview.as_object().contains("unmet")) return print_placement_plan(preview);
  if (const json::value* effects = preview.as_object().if_contains("effects")) {
    for (const json::value& effect : effects->as_array()) print_line(text_of(effect));
    return;
  }
  if (preview.at("moves").as_array().empty()) return print_line("No slot needs to move.");
  print_table(preview.at("moves").as_array(), {{"FROM", "from"},
                                               {"TO", "to"},
                                               {"COUNT", "slot_count"},
                                               {"KEYS", "keys"},
                                               {"SIZE", "bytes", as_bytes},
                                               {"SLOTS", "slots"}});
  print_line();
  std::vector<Column> columns{{"GROUP", "name"},
                              {"SLOTS NOW", "slots_before"},
                              {"SLOTS AFTER", "slots_after"},
                              {"MEMORY NOW", "memory_before", as_bytes},
                              {"MEMORY AFTER", "memory_after", as_bytes}};
  const json::value* evicted = preview.as_object().if_contains("evicted_bytes");
  const bool evicts = evicted != nullptr && *evicted != 0;
  if (evicts) columns.push_back({"EVICTED", "evicted_bytes", as_bytes});
  print_table(preview.at("groups").as_array(), columns);
  if (!evicts) return;
  print_line("");
  print_line(fmt::format("About {} of keys will be evicted to make room.", as_bytes(*evicted)));
}

// Only a plan of moves has one, and not from a cluster daemon of 0.1.0.
const json::value* plan_id_in(const json::value& preview) {
  return preview.as_object().contains("moves") ? preview.as_object().if_contains("id") : nullptr;
}

void print_dry_run(const json::value& preview) {
  print_preview(preview);
  const json::value* id = plan_id_in(preview);
  if (id == nullptr || preview.at("moves").as_array().empty()) return;
  print_line("");
  print_line(fmt::format("To run exactly this plan, replace --dry-run with --plan {}", text_of(*id)));
}

Request naming_plan(Request request, const std::string& id) {
  if (request.method == "DELETE") return {request.method, with_query(request.path, "plan", id)};
  request.body["plan"] = id;
  return request;
}

}  // namespace

void Session::show(const json::value& value, const Printer& for_people) const {
  arguments.has("--json") ? fmt::print("{}\n", json::serialize(value)) : for_people(value);
  std::fflush(stdout);
}

Outcome Session::show_get(const std::string& path, const Printer& for_people) const {
  show(TRY(api.get(path)), for_people);
  return {};
}

Outcome Session::show_list(const std::string& path, const std::vector<Column>& columns, std::size_t most) const {
  show(TRY(api.list(path, most)), [&](const json::value& items) { print_table(items.as_array(), columns); });
  return {};
}

void Session::say(std::string_view line) const {
  arguments.has("--json") ? fmt::print(stderr, "{}\n", escape_controls(line)) : print_line(line);
}

json::object Session::fields(const std::vector<Option>& options) const {
  json::object fields;
  for (const Option& option : options) {
    if (!arguments.has(option.name)) continue;
    std::string name(option.name.substr(option.name.find_first_not_of('-')));
    std::ranges::replace(name, '-', '_');
    const std::vector<std::string> given = arguments.texts(option.name);
    if (option.kind == Option::Kind::kFlag) {
      fields[name] = true;
    } else if (option.kind == Option::Kind::kInteger) {
      fields[name] = *arguments.integer(option.name);
    } else if (option.kind == Option::Kind::kTexts) {
      fields[name] = json::array(given.begin(), given.end());
    } else if (option.choices == std::vector<std::string>{"on", "off"}) {
      fields[name] = given.back() == "on";
    } else {
      fields[name] = given.back();
    }
  }
  return fields;
}

Outcome Session::confirm(Risk risk) const {
  if (risk == Risk::kNone || arguments.has("--yes")) return {};
  if (isatty(STDIN_FILENO) == 0) {
    return risk == Risk::kDestructive
               ? Failure(Exit::kUsage, "this can lose data, or cannot be undone: confirm it with --yes")
               : Outcome();
  }
  std::fflush(stdout);
  fmt::print(stderr, "Go ahead? [y/N] ");
  char line[64] = "";
  const std::string answer = std::fgets(line, sizeof line, stdin) != nullptr ? to_lower(trim(line)) : "";
  return answer == "y" || answer == "yes" ? Outcome() : Failure(Exit::kFailed, "nothing was changed");
}

Outcome Session::change(const Request& request, Risk risk, const Printer& for_people) const {
  Request approved = arguments.has(kPlan.name) ? naming_plan(request, arguments.text(kPlan.name)) : request;
  const Request dry_run{approved.method, with_query(approved.path, "dry_run", "true"), approved.body};
  if (arguments.has("--dry-run")) {
    show(TRY(api.send(dry_run)), print_dry_run);
    return {};
  }
  if (risk != Risk::kNone && !arguments.has("--json")) {
    const json::value preview = TRY(api.send(dry_run));
    print_preview(preview);
    if (const json::value* id = plan_id_in(preview)) approved = naming_plan(request, text_of(*id));
  }
  TRY(confirm(risk));
  json::value result = TRY(api.send(approved));
  const bool waits = is_job(result) && !arguments.has("--no-wait");
  if (waits) result = TRY(wait_for_job(std::move(result)));
  show(result, for_people);
  return waits ? outcome_of_job(result) : Outcome();
}

Result<json::value, Failure> Session::wait_for_job(json::value job) const {
  constexpr int kPatienceSeconds = 60;  // A job outlives a restart of the daemon.
  const bool on_terminal = isatty(STDERR_FILENO) != 0;
  for (int silent_seconds = 0; !has_ended(job);) {
    if (on_terminal) fmt::print(stderr, "\r\x1b[K{} {}", field(job, "state"), progress_of(job));
    Result<json::value, Failure> latest = api.get(path_to("/jobs", field(job, "id"), "?wait=1"));
    if (on_terminal) fmt::print(stderr, "\r\x1b[K");
    if (latest) {
      job = latest.take();
      silent_seconds = 0;
    } else if (latest.error().code == Exit::kUnavailable && ++silent_seconds < kPatienceSeconds) {
      std::this_thread::sleep_for(Seconds(1));
    } else {
      return latest;
    }
  }
  return job;
}

Outcome Session::complete(const Request& request) const {
  const json::value result = TRY(api.send(request));
  return is_job(result) ? outcome_of_job(TRY(wait_for_job(result))) : Outcome();
}

Result<json::value, Failure> Session::wait_for(const Request& request, std::string_view what,
                                               const std::function<bool(const json::value&)>& condition) const {
  const Seconds timeout(std::min<std::int64_t>(arguments.integer("--timeout").value_or(600), 1'000'000));
  const Instant deadline = monotonic_now() + timeout;
  while (true) {
    Result<json::value, Failure> reply = api.send(request);
    if (reply ? condition(*reply) : reply.error().code != Exit::kUnavailable) return reply;
    if (monotonic_now() > deadline) return Failure(error("waited {} s for {}", timeout.count(), what));
    std::this_thread::sleep_for(Millis(100));
  }
}

Result<json::value, Failure> Session::send_patiently(const Request& request) const {
  return wait_for(request, "the cluster daemon to answer", [](const json::value&) { return true; });
}

Result<json::value, Failure> Session::wait_for_group(const std::string& name, std::string_view what,
                                                     const std::function<bool(const json::value&)>& condition) const {
  return wait_for({"GET", path_to("/groups", name)}, what, condition);
}

std::function<Outcome(const Arguments&)> with_session(std::function<Outcome(const Session&)> run) {
  return [run = std::move(run)](const Arguments& arguments) -> Outcome {
    return run(Session(arguments, TRY(Api::of(arguments))));
  };
}

Outcome outcome_of_job(const json::value& job) {
  if (job.at("state") == "succeeded") return {};
  if (job.at("state") == "cancelled") return Failure(error("job {} was cancelled", field(job, "id")));
  return Failure(error("job {} failed: {}", field(job, "id"), field(job, "error")));
}

void print_job(const json::value& job) {
  print_line(fmt::format("Job {} ({}): {}", field(job, "id"), field(job, "state"), field(job, "summary")));
  if (is_backup_work(job) && has_ended(job)) {
    print_backup_outcome(job);
  } else if (!job.at("progress").is_null()) {
    print_line(progress_line(job.at("progress"), !is_backup_work(job)));
  }
  for (const json::value& step : steps_in(job)) {
    print_line(fmt::format("  {:<8}{}", field(step, "state"), field(step, "summary")));
    print_line(fmt::format("  {:<8}{}", "", field(step, step.at("error").is_null() ? "reason" : "error")));
  }
  if (!job.at("error").is_null()) print_line("Last error: " + field(job, "error"));
}

bool is_healthy(const json::value& group) { return group.at("state") == "healthy"; }

}  // namespace redoubt::cli
