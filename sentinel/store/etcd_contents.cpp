#include "sentinel/store/etcd_contents.h"

#include <algorithm>

namespace redoubt::sentinel {
namespace {

constexpr int kRevisionBits = 44;

bool continues(const Topology& seen, const Topology& stored) {
  if (!seen.history.empty()) {
    const Event& last = seen.history.back();
    if (stored.history.empty() || stored.history.back().id < last.id) return false;
    const Event* same = stored.history.find(last.id);
    if (same != nullptr && (same->at != last.at || same->kind != last.kind)) return false;
  }
  return std::ranges::none_of(seen.groups, [&](const Group& group) {
    return goes_back(mark_of(seen, group.name), mark_of(stored, group.name));
  });
}

const control::Entry* lost_entry(const State& seen, const State& stored, bool in_doubt) {
  const std::uint64_t seen_at = seen.header.serial.count;
  std::vector<std::string> missing;
  for (const control::Entry& entry : stored.entries.changed_since(seen.entries, missing)) {
    const control::Entry* known = seen.entries.find(entry.name);
    const bool differs = known == nullptr || known->value != entry.value;
    if (differs && revision_of(entry) <= seen_at) return stored.entries.find(entry.name);
  }
  const bool went_back = in_doubt || stored.header.serial.count < seen_at;
  return went_back && !missing.empty() ? seen.entries.find(missing.front()) : nullptr;
}

}  // namespace

Version entry_version(const Topology& topology, std::uint64_t revision) {
  return Version{(number(topology.version) / kRecoveryLeap) << kRevisionBits | revision};
}

std::uint64_t revision_of(const control::Entry& entry) { return number(entry.version) & ((1ULL << kRevisionBits) - 1); }

std::optional<control::StoreFault> check_succession(const State& seen, const State& stored, bool in_doubt) {
  using Fault = control::StoreFault;
  if (stored.blank()) return Fault{.reason = "etcd has gone back, and has lost this fleet's topology"};
  if (stored.topology.fleet != seen.topology.fleet) {
    return Fault{Fault::Kind::kOtherFleet,
                 "the etcd prefix holds the topology of another fleet: give each fleet its own etcd-prefix"};
  }
  const std::uint64_t was = number(seen.topology.version);
  const std::uint64_t is = number(stored.topology.version);
  if (is >= was + kRecoveryLeap / 2) return std::nullopt;  // A forced recovery has put it right.
  if (is < was) {
    return Fault{.reason = fmt::format(
                     "the topology in etcd has gone back to version {}, and a sentinel has seen version {}", is, was)};
  }
  if (!continues(seen.topology, stored.topology)) {
    return Fault{.reason =
                     fmt::format("the topology in etcd has gone back, and lacks changes that version {} had", was)};
  }
  if (const control::Entry* entry = lost_entry(seen, stored, in_doubt)) {
    return Fault{.reason = fmt::format("etcd has gone back, and lacks the last change to the key '{}'", entry->name)};
  }
  return std::nullopt;
}

}  // namespace redoubt::sentinel
