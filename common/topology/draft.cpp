#include "common/topology/draft.h"

#include <fmt/format.h>

#include <utility>

namespace redoubt::topology {

Result<Group*, Refusal> Draft::edit_group(const std::string& name) {
  Group* group = groups.edit(name);
  if (group == nullptr) return not_found("there is no group named '{}'", name);
  return group;
}

Result<Group*, Refusal> Draft::edit_group(const std::string& name, Epoch seen) {
  Group* group = TRY(edit_group(name));
  if (group->epoch != seen) {
    return stale("group '{}' is in epoch {}, not {}", name, number(group->epoch), number(seen));
  }
  return group;
}

Verdict Draft::check_upgraded() const {
  if (is_upgraded()) return {};
  return conflict("this needs every sentinel to be upgraded and running: start, upgrade or remove those that are not");
}

void Draft::record(Event event) {
  event.id = successor(history.empty() ? EventId{} : history.back().id);
  if (event.at == UnixMillis{}) event.at = now;
  if (!event.actor) event.actor = actor;
  if (Job* job = event.kind == "job_started" && is_upgraded() ? jobs.edit(event.job) : nullptr) job->actor = actor;
  if (const Job* job = jobs.find(event.job); job != nullptr && job->finished() && is_upgraded()) {
    // The primary ends a switchover, but whoever began the job asked for it.
    if (!event.actor && event.kind == "switchover") event.actor = job->actor;
    event.ended_jobs.emplace().push_back(*job);
  }
  keep_in_group(event);
  history.put(std::move(event));
  has_recorded = true;
  // Nothing is archived in the first format.
  if (history.size() > (is_upgraded() ? kLargestOutbox : kHistoryLimit)) history.erase(history.front().id);
}

void Draft::keep_in_group(const Event& event) {
  Group* group = event.explanation && is_upgraded() ? groups.edit(event.group) : nullptr;
  if (group == nullptr || group->epoch != event.epoch) return;
  const Explanation& why = *event.explanation;
  group->blocked.reset();
  (event.kind == "failover_blocked" ? group->blocked : group->promotion) =
      Event{.id = event.id,
            .at = event.at,
            .kind = event.kind,
            .severity = event.severity,
            .message = event.message,
            .epoch = event.epoch,
            .explanation = Explanation{.old_primary = why.old_primary,
                                       .may_lose = why.may_lose,
                                       .advice = why.advice,
                                       .timeout = why.timeout,
                                       .cause = why.cause}};
}

bool Draft::is_same_as(const Topology& before) {
  if (has_recorded) return false;
  const Version next = std::exchange(version, before.version);
  const bool same = before == *this;
  version = next;
  return same;
}

void note_change(Alterations& changes, std::string_view field, std::optional<std::string> from,
                 std::optional<std::string> to) {
  constexpr std::size_t kLongest = 200;
  if (from == to) return;
  for (std::optional<std::string>* value : {&from, &to}) {
    if (*value && (*value)->size() > kLongest) *value = (*value)->substr(0, kLongest) + "...";
  }
  changes.push_back({std::string(field), std::move(from), std::move(to)});
}

std::string describe(const Alterations& changes) {
  constexpr std::size_t kMostNamed = 8;
  std::vector<std::string> parts;
  for (const auto& [field, from, to, unknown] : changes) {
    if (parts.size() == kMostNamed) {
      parts.push_back(fmt::format("and {} more", changes.size() - kMostNamed));
      break;
    }
    if (from && to) {
      parts.push_back(fmt::format("{} from {} to {}", field, *from, *to));
    } else if (from || to) {
      parts.push_back(to ? fmt::format("{} set to {}", field, *to) : fmt::format("{} no longer {}", field, *from));
    } else {
      parts.push_back(field);
    }
  }
  return fmt::to_string(fmt::join(parts, ", "));
}

Verdict check_name(std::string_view name) {
  constexpr std::size_t kLongest = 128;
  const auto allowed = [](char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') ||
           std::string_view("._-:@").find(c) != std::string_view::npos;
  };
  if (name.empty() || name.size() > kLongest || name.front() == '.' || !std::ranges::all_of(name, allowed)) {
    return invalid("name", "a name is 1 to {} letters, digits or any of . _ - : @, and does not start with a dot",
                   kLongest);
  }
  return {};
}

}  // namespace redoubt::topology
