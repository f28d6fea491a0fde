#include "common/topology/topology.h"

namespace redoubt::topology {

const Voter* Topology::find_voter(const SentinelId& id) const {
  const auto found = std::ranges::find(voters, id, &Voter::id);
  return found == voters.end() ? nullptr : &*found;
}

const Group* Topology::group_of(const NodeId& node) const {
  for (const Group& group : groups) {
    if (group.find(node) != nullptr) return &group;
  }
  return nullptr;
}

HostMark Topology::mark_of(const std::string& host) const {
  if (!host_marks) return {.name = host};
  const auto found = std::ranges::find(*host_marks, host, &HostMark::name);
  return found == host_marks->end() ? HostMark{.name = host} : *found;
}

std::size_t Topology::quorum_of(const Group& group) const {
  if (group.settings.quorum == 0) return majority_of(voters.size());
  // A forced recovery can leave fewer voters than a group asks for.
  return std::min(static_cast<std::size_t>(group.settings.quorum), voters.size());
}

Patch difference(const Topology& from, const Topology& to) {
  Patch patch{.base = from.version, .changed = to};
  patch.changed.groups = to.groups.changed_since(from.groups, patch.removed_groups);
  patch.changed.clusters = to.clusters.changed_since(from.clusters, patch.removed_clusters);
  patch.changed.jobs = to.jobs.changed_since(from.jobs, patch.removed_jobs);
  patch.changed.history = to.history.changed_since(from.history, patch.removed_events);
  return patch;
}

Result<Topology> patched(const Topology& from, const Patch& patch) {
  if (patch.changed.format > kFormatVersion) {
    return error("the topology is in format {}, and this release reads up to {}", patch.changed.format, kFormatVersion);
  }
  if (patch.base == Version{}) return patch.changed;
  if (patch.base != from.version) {
    return error("a patch for version {} cannot apply to version {}", number(patch.base), number(from.version));
  }
  Topology to = patch.changed;
  (to.groups = from.groups).update(patch.changed.groups, patch.removed_groups);
  (to.clusters = from.clusters).update(patch.changed.clusters, patch.removed_clusters);
  (to.jobs = from.jobs).update(patch.changed.jobs, patch.removed_jobs);
  (to.history = from.history).update(patch.changed.history, patch.removed_events);
  return to;
}

}  // namespace redoubt::topology
