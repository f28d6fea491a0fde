#include "common/history/intake.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "common/base/crypto.h"
#include "common/base/split.h"
#include "common/topology/json.h"

namespace redoubt::history {
namespace {

using topology::Event;
using topology::EventId;
using topology::Job;
using topology::JobStep;

constexpr std::uint64_t kJobsOfAnEvent = 1024;  // Each event has this many ids in the log of jobs.
constexpr std::int64_t kLatestTime = std::int64_t{1} << 60;
constexpr std::size_t kMostStepsKept = 200;
constexpr std::size_t kLargestEntry = 256 * 1024;  // A larger one might fit no key, and would then stop its log.

std::uint64_t ids_per_event(Log log) { return log == Log::kJobs ? kJobsOfAnEvent : 1; }

std::string fingerprint(std::string_view text) { return sha256_hex(text).substr(0, 16); }

// Its totals stay right.
Job with_few_steps(Job job) {
  if (job.steps.size() <= kMostStepsKept) return job;
  std::array<JobStep, 2> rest;
  for (const JobStep& step : std::span(job.steps).subspan(kMostStepsKept)) {
    JobStep& sum = rest[step.done ? 0 : 1];
    sum = {.slots = sum.slots | step.slots,
           .source = "(several)",
           .target = "(several)",
           .keys = sum.keys + step.keys,
           .bytes = sum.bytes + step.bytes,
           .done = step.done};
  }
  job.steps.resize(kMostStepsKept);
  std::ranges::copy_if(rest, std::back_inserter(job.steps), [](const JobStep& sum) { return !sum.slots.empty(); });
  return job;
}

Entry event_entry(Event event) {
  Entry entry = outline_of(event);
  event.ended_jobs.reset();
  if (event.explanation) event.explanation.emplace();  // The log of failovers has it.
  entry.record = json::encode(event);
  if (!event.kind.row().folds) return entry;
  event.id = {};
  event.at = {};
  // A reason may quote a delay, which differs each time. The node's id stands in for its address.
  if (!event.node.empty()) std::erase_if(event.message, [](char c) { return c >= '0' && c <= '9'; });
  entry.subject = fingerprint(json::encode(event));
  return entry;
}

std::vector<Entry> entries_of(Log log, const Event& event) {
  std::vector<Entry> entries;
  if (log == Log::kEvents) entries.push_back(event_entry(event));
  if (log == Log::kFailovers && event.explanation) {
    Event kept = event;
    kept.changes.reset();
    kept.ended_jobs.reset();
    Entry& entry = entries.emplace_back(outline_of(event));
    entry.kind = failover_kind(event);
    entry.record = json::encode(kept);
  }
  if (log == Log::kJobs && event.ended_jobs) {
    for (const Job& job : *event.ended_jobs) {
      if (entries.size() == kJobsOfAnEvent) break;
      Entry& entry = entries.emplace_back(outline_of(job));
      entry.id = (number(event.id) - 1) * kJobsOfAnEvent + entries.size();
      entry.record = json::encode(with_few_steps(job));
    }
  }
  return entries;
}

std::string text_at(const json::Value& value, std::string_view pointer) {
  boost::json::error_code absent;
  const json::Value* found = value.find_pointer(pointer, absent);
  return found != nullptr && found->is_string() ? std::string(found->get_string()) : "";
}

// The path's segments after /api/v1.
std::vector<std::string> segments_of(const std::string& path) {
  std::vector<std::string> segments;
  for (const std::string_view segment : split(path, '/')) {
    if (!segment.empty()) segments.emplace_back(segment);
  }
  segments.erase(segments.begin(), segments.begin() + std::min<std::ptrdiff_t>(2, std::ssize(segments)));
  return segments;
}

std::vector<std::string> groups_of_call(const json::Value& call, const std::vector<std::string>& segments) {
  std::vector<std::string> groups;
  SkippedFields skipped;
  const json::Value* listed = call.get_object().if_contains("groups");
  if (listed != nullptr && json::read(*listed, groups, skipped)) return groups;
  // Release 0.1.0 listed none.
  const auto collection = std::ranges::find(segments, "groups");
  if (collection == segments.end()) return {};
  if (collection + 1 != segments.end()) return {collection[1]};
  const Result<json::Value> request = json::parse(text_at(call, "/request"));
  const std::string name = request ? text_at(*request, collection == segments.begin() ? "/name" : "/group") : "";
  return name.empty() ? std::vector<std::string>() : std::vector{name};
}

Entry audit_entry(std::uint64_t id, UnixMillis at, json::Value call) {
  const std::vector<std::string> segments = segments_of(text_at(call, "/path"));
  Entry entry{.id = id,
              .at = at,
              .kind = text_at(call, "/kind"),
              .groups = groups_of_call(call, segments),
              .actor = text_at(call, "/actor")};
  // Another call about the same thing ends the repeats, so the order of its changes stays on record.
  entry.subject = !entry.groups.empty() ? entry.groups[0] : "/" + (segments.empty() ? "" : segments[0]);
  boost::json::object rest;
  for (const auto& field : call.get_object()) {
    if (field.key() != "id" && field.key() != "at" && field.key() != "nonce") rest[field.key()] = field.value();
  }
  entry.record = json::print(rest);
  entry.gist = fingerprint(entry.record);
  return entry;
}

class IntakeBuilder {
 public:
  IntakeBuilder(std::uint64_t taken, std::size_t most_bytes) : most_bytes_(most_bytes) { intake.through = taken; }

  bool is_full() const { return bytes_ > most_bytes_; }
  void add(Entry entry) {
    if (entry.id <= intake.through) return;
    intake.through = entry.id;
    if (entry.bytes() > kLargestEntry) {
      intake.gap_until = entry.at;
      return;
    }
    bytes_ += entry.bytes();
    intake.entries.push_back(std::move(entry));
  }

  Intake intake;

 private:
  std::size_t most_bytes_;
  std::size_t bytes_ = 0;
};

}  // namespace

EventId events_taken(Log log, std::uint64_t taken) { return EventId{taken / ids_per_event(log)}; }

Intake intake_of_events(Log log, const topology::Topology& topology, std::uint64_t taken, EventId up_to,
                        std::size_t most_bytes) {
  IntakeBuilder builder(taken, most_bytes);
  const EventId done = events_taken(log, taken);
  if (topology.history.empty() || std::min(up_to, topology.history.back().id) <= done) return builder.intake;
  if (const Event& first = topology.history.front(); first.id > successor(done)) builder.intake.gap_until = first.at;
  for (const Event& event : events_after(topology, number(done))) {
    if (event.id > up_to) break;
    for (Entry& entry : entries_of(log, event)) {
      if (builder.is_full()) return std::move(builder.intake);
      builder.add(std::move(entry));
    }
    builder.intake.through = number(event.id) * ids_per_event(log);
  }
  return std::move(builder.intake);
}

Result<Intake> intake_of_audit(std::string_view list, std::uint64_t taken, std::size_t most_bytes) {
  IntakeBuilder builder(taken, most_bytes);
  if (list.empty()) return builder.intake;
  const json::Value document = TRY(json::parse(list));
  boost::json::error_code absent;
  const json::Value* format = document.find_pointer("/format", absent);
  const json::Value* calls = document.find_pointer("/items", absent);
  if (format == nullptr || *format != 1 || calls == nullptr || !calls->is_array()) {
    return error("this release cannot read its format");
  }
  for (const json::Value& call : calls->get_array()) {
    const json::Value* id = call.find_pointer("/id", absent);
    const json::Value* at = call.find_pointer("/at", absent);
    if (id == nullptr || at == nullptr || !id->is_int64() || !at->is_int64() || id->get_int64() < 1 ||
        at->get_int64() < 0 || at->get_int64() > kLatestTime) {
      return error("it is damaged");
    }
    const auto number = static_cast<std::uint64_t>(id->get_int64());
    if (number <= builder.intake.through) continue;
    if (builder.is_full()) break;
    if (number > builder.intake.through + 1) builder.intake.gap_until = unix_millis(at->get_int64());
    builder.add(audit_entry(number, unix_millis(at->get_int64()), call));
  }
  return std::move(builder.intake);
}

void take_in(Head& head, Intake intake) {
  head.taken = std::max(head.taken, intake.through);
  if (intake.gap_until) head.note_dropped(*intake.gap_until);
  for (Entry& entry : intake.entries) {
    const auto end = head.entries.rend() - static_cast<std::ptrdiff_t>(head.frozen);
    const auto latest =
        entry.subject ? std::ranges::find(head.entries.rbegin(), end, entry.subject, &Entry::subject) : end;
    // The clocks of two daemons may disagree on which came first.
    if (latest != end && latest->gist == entry.gist && entry.at - kFoldWindow <= latest->at &&
        latest->at <= entry.at + kFoldWindow) {
      entry.count += latest->count;
      entry.first_at = std::min(entry.at, latest->first_at.value_or(latest->at));
      head.entries.erase(std::next(latest).base());
    }
    head.entries.push_back(std::move(entry));
  }
}

Entry outline_of(const Event& event) {
  Entry entry{.id = number(event.id), .at = event.at, .kind = std::string(event.kind.name()), .actor = event.actor};
  if (!event.group.empty()) entry.groups.push_back(event.group);
  return entry;
}

Entry outline_of(const Job& job) {
  std::set<std::string> groups{job.group};
  for (const JobStep& step : job.steps) groups.insert({step.source, step.target});
  if (job.placement) {
    for (const topology::PlacementStep& step : *job.placement) groups.insert(step.group);
  }
  groups.erase("");
  // It matches any time at which it ran.
  return {.at = job.finished() ? job.finished_at : UnixMillis::max(),
          .first_at = job.created_at,
          .kind = std::string(to_string(job.kind)),
          .groups = {groups.begin(), groups.end()},
          .actor = job.actor,
          .name = job.id.text};
}

std::string_view failover_kind(const Event& event) {
  if (event.kind == "switchover") return "switchover";
  // One that the sentinels carried out as a switchover has a cause, but names none of them.
  const bool by_sentinels = !event.explanation->decided_by.empty() || !event.explanation->cause.empty();
  return event.kind == "failover" && !by_sentinels ? "forced" : "failover";
}

Result<Event> event_in(const Entry& entry) { return json::decode<Event>(entry.record); }
Result<Job> job_in(const Entry& entry) { return json::decode<Job>(entry.record); }

}  // namespace redoubt::history
