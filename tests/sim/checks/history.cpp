#include "tests/sim/checks/history.h"

#include <fmt/format.h>

#include <algorithm>

namespace redoubt::sim {

std::string token_of(std::size_t number) { return fmt::format("<{:04}>", number); }

std::vector<std::string_view> tokens_in(std::string_view list) {
  std::vector<std::string_view> tokens;
  for (std::size_t at = 0; at < list.size(); at += kTokenBytes) tokens.push_back(list.substr(at, kTokenBytes));
  return tokens;
}

bool History::covers(const GroupEpoch& epoch) const {
  return std::ranges::any_of(losses_, [&](const AnnouncedLoss& loss) {
    return epoch.group == loss.before.group && epoch.epoch < loss.before.epoch;
  });
}

bool History::may_be_lost(const Observation& seen) const {
  return std::ranges::any_of(losses_, [&](const AnnouncedLoss& loss) {
    if (seen.answered_in.group == loss.before.group) return seen.answered_in.epoch < loss.before.epoch;
    return loss.keys.contains(seen.key) && seen.called < loss.at;  // The key has moved into that group since.
  });
}

std::optional<std::string> History::add(Observation seen) {
  std::vector<std::string_view> tokens = tokens_in(seen.list);
  std::ranges::sort(tokens);
  if (const auto twice = std::ranges::adjacent_find(tokens); twice != tokens.end()) {
    return fmt::format("the write of {} ran twice", *twice);
  }
  for (const std::string_view token : tokens) {
    if (refused_.contains(token)) return fmt::format("the write of {} was refused, and ran", token);
  }
  std::vector<Observation>& earlier = observations_[seen.key];
  const auto contradicts = [&](const Observation& other) {
    if (seen.list.starts_with(other.list)) return false;
    if (other.returned > seen.called && other.list.starts_with(seen.list)) return false;
    return !may_be_lost(other) && !may_be_lost(seen);
  };
  std::optional<std::string> complaint;
  if (const auto other = std::ranges::find_if(earlier, contradicts); other != earlier.end()) {
    const std::size_t common = std::ranges::mismatch(other->list, seen.list).in1 - other->list.begin();
    complaint = fmt::format("key {} is not linearizable: it lacks {}, and no loss was announced", seen.key,
                            tokens_in(other->list)[common / kTokenBytes]);
  }
  earlier.push_back(std::move(seen));
  return complaint;
}

std::optional<std::string> History::refuse(std::size_t key, std::string token) {
  const auto holds = [&](const Observation& seen) { return seen.list.find(token) != std::string::npos; };
  if (std::ranges::any_of(observations_[key], holds)) return fmt::format("the write of {} was refused, and ran", token);
  refused_.insert(std::move(token));
  return std::nullopt;
}

}  // namespace redoubt::sim
