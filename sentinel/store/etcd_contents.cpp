#include "sentinel/store/etcd_contents.h"

#include <algorithm>

#include "sentinel/store/store.h"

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

const control::Entry* lost_entry(const KeysAt& seen, const KeysAt& stored, bool in_doubt, bool with_pages) {
  if (seen.revision == kNothingSeen) return nullptr;
  std::vector<std::string> missing;
  for (const control::Entry& entry : stored.entries.changed_since(seen.entries, missing)) {
    const control::Entry* known = seen.entries.find(entry.name);
    const bool differs = known != nullptr ? known->value != entry.value : with_pages || !is_page(entry.name);
    if (differs && revision_of(entry) <= seen.revision) return stored.entries.find(entry.name);
  }
  const bool went_back = in_doubt || stored.revision < seen.revision;
  return went_back && !missing.empty() ? seen.entries.find(missing.front()) : nullptr;
}

}  // namespace

Version entry_version(const Topology& topology, std::uint64_t revision) {
  return Version{(number(topology.version) / kRecoveryLeap) << kRevisionBits | revision};
}

std::uint64_t revision_of(const control::Entry& entry) { return number(entry.version) & ((1ULL << kRevisionBits) - 1); }

bool was_recovered(const Topology& seen, const Topology& stored) {
  return number(stored.version) >= number(seen.version) + kRecoveryLeap / 2;
}

std::optional<control::StoreFault> check_succession(const Topology& seen, const Topology& stored) {
  using Fault = control::StoreFault;
  if (stored.fleet.empty()) return Fault{.reason = "etcd has gone back, and has lost this fleet's topology"};
  if (stored.fleet != seen.fleet) {
    return Fault{Fault::Kind::kOtherFleet,
                 "the etcd prefix holds the topology of another fleet: give each fleet its own etcd-prefix"};
  }
  const std::uint64_t was = number(seen.version);
  const std::uint64_t is = number(stored.version);
  if (was_recovered(seen, stored)) return std::nullopt;
  if (is < was) {
    return Fault{.reason = fmt::format(
                     "the topology in etcd has gone back to version {}, and a sentinel has seen version {}", is, was)};
  }
  if (!continues(seen, stored)) {
    return Fault{.reason =
                     fmt::format("the topology in etcd has gone back, and lacks changes that version {} had", was)};
  }
  return std::nullopt;
}

std::optional<control::StoreFault> check_keys(const KeysAt& seen, const KeysAt& stored, bool in_doubt,
                                              bool with_pages) {
  const control::Entry* entry = lost_entry(seen, stored, in_doubt, with_pages);
  if (entry == nullptr) return std::nullopt;
  return control::StoreFault{
      .reason = fmt::format("etcd has gone back, and lacks the last change to the key '{}'", entry->name)};
}

}  // namespace redoubt::sentinel
