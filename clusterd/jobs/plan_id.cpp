#include "clusterd/jobs/plan_id.h"

#include <fmt/format.h>

#include <map>
#include <optional>

#include "common/base/crypto.h"
#include "common/base/split.h"
#include "common/base/text.h"

namespace redoubt::clusterd {
namespace {

constexpr std::size_t kDigestDigits = 12;

std::string short_digest(std::string_view text) { return sha256_hex(text).substr(0, kDigestDigits); }

// It catches an id that was cut short or given to the wrong call, and is no secret.
std::string seal_of(const topology::Cluster& cluster, std::string_view request, std::string_view contents) {
  return short_digest(fmt::format("{}\n{}\n{}", cluster.name, request, contents));
}

std::string digest_of_owners(const topology::Cluster& cluster) {
  std::string owners = std::to_string(number(cluster.created));
  for (const topology::Shard& shard : cluster.shards)
    owners += fmt::format(" {}={}", shard.group, to_string(shard.slots));
  return short_digest(owners);
}

// `held` lists the slots of each shard.
std::optional<topology::JobStep> read_step(const topology::Cluster& cluster, const std::vector<std::vector<Slot>>& held,
                                           std::string_view text) {
  std::vector<std::size_t> numbers;
  for (const std::string_view word : split(text, '-')) {
    const std::optional<std::int64_t> value = parse_integer(word);
    if (!value || *value > INT32_MAX) return std::nullopt;
    numbers.push_back(static_cast<std::size_t>(*value));
  }
  if (numbers.size() < 4 || numbers.size() % 2 != 0 || std::max(numbers[0], numbers[1]) >= held.size())
    return std::nullopt;
  topology::JobStep step{.source = cluster.shards[numbers[0]].group, .target = cluster.shards[numbers[1]].group};
  const std::vector<Slot>& slots = held[numbers[0]];
  for (std::size_t i = 2, next = 0; i < numbers.size(); i += 2) {
    const std::size_t end = (next += numbers[i]) + numbers[i + 1];
    if (end > slots.size()) return std::nullopt;
    while (next < end) step.slots.add(slots[next++]);
  }
  return step;
}

}  // namespace

std::string plan_id(const topology::Cluster& cluster, std::string_view request,
                    const std::vector<topology::JobStep>& steps) {
  std::map<std::string_view, std::size_t> places;
  std::vector<std::size_t> ranks(kSlotCount);  // Of each slot, among its owner's.
  for (const topology::Shard& shard : cluster.shards) {
    places.emplace(shard.group, places.size());
    std::size_t rank = 0;
    for (const Slot slot : shard.slots.slots()) ranks[index_of(slot)] = rank++;
  }
  std::string contents = digest_of_owners(cluster);
  for (const topology::JobStep& step : steps) {
    contents += fmt::format(".{}-{}", places.at(step.source), places.at(step.target));
    SlotSet runs;
    for (const Slot slot : step.slots.slots()) runs.add(static_cast<Slot>(ranks[index_of(slot)]));
    std::size_t next = 0;
    for (const SlotRange& run : runs.ranges()) {
      contents += fmt::format("-{}-{}", index_of(run.first) - next, run.size());
      next = index_of(run.last) + 1;
    }
  }
  return seal_of(cluster, request, contents) + '.' + contents;
}

Result<std::vector<topology::JobStep>, topology::Refusal> steps_of_plan(const topology::Cluster& cluster,
                                                                        std::string_view request, std::string_view id) {
  const topology::Refusal foreign = topology::invalid("plan", "that is not the id of a plan for this request");
  const std::vector<std::string_view> parts = split(id, '.');
  if (parts.size() < 2 || parts[0] != seal_of(cluster, request, id.substr(parts[0].size() + 1))) return foreign;
  if (parts[1] != digest_of_owners(cluster)) {
    return topology::stale(
        "the plan is outdated: the groups of cluster '{}' or their slots have changed since it was made", cluster.name);
  }
  std::vector<std::vector<Slot>> held;
  for (const topology::Shard& shard : cluster.shards) held.push_back(shard.slots.slots());
  std::vector<topology::JobStep> steps;
  std::size_t moved = 0;
  for (std::size_t i = 2; i < parts.size(); ++i) {
    std::optional<topology::JobStep> step = read_step(cluster, held, parts[i]);
    if (!step || (moved += step->slots.size()) > kSlotCount) return foreign;
    steps.push_back(std::move(*step));
  }
  return steps;
}

}  // namespace redoubt::clusterd
