#include "sentinel/views/map_log.h"

namespace redoubt::sentinel {
namespace {

using namespace topology;

// A node that has missed an older one finds that the digest differs, and asks for the whole map.
constexpr std::size_t kDeparturesKept = 1024;

}  // namespace

void MapLog::follow(const Topology& topology, const Cluster& cluster, const std::set<std::string>& changed,
                    const std::set<std::string>& moved) {
  Cluster bare = cluster;
  bare.shards.clear();
  std::vector<SentinelId> voters = voter_ids(topology);
  if (bare != head_.cluster || voters != head_.voters || topology.format != head_.format) version_ = topology.version;
  head_ = {.fleet = topology.fleet,
           .version = topology.version,
           .format = topology.format,
           .voters = std::move(voters),
           .cluster = std::move(bare),
           .digest = head_.digest};
  if (cluster.shards != shards_) follow_shards(topology, cluster);

  for (const std::string& name : changed) {
    if (outlines_.find(name) == nullptr) continue;
    // Even if its outline is as it was: a node may hold one from a version that this sentinel skipped.
    redraw(*topology.groups.find(name), topology.version);
    version_ = topology.version;
  }
  for (const std::string& name : moved) {
    if (outlines_.find(name) != nullptr) touch(name, topology.version);
  }
}

void MapLog::follow_shards(const Topology& topology, const Cluster& cluster) {
  const bool is_first = shards_.empty();
  const auto stays = [&](std::size_t i) {
    return i < shards_.size() && i < cluster.shards.size() && shards_[i] == cluster.shards[i];
  };
  std::set<std::string> gone;
  for (std::size_t i = 0; i < shards_.size(); ++i) {
    if (!stays(i)) gone.insert(shards_[i].group);
  }
  for (std::size_t i = 0; i < cluster.shards.size(); ++i) {
    const Group* group = stays(i) ? nullptr : topology.groups.find(cluster.shards[i].group);
    if (group == nullptr) continue;
    gone.erase(group->name);
    // So a sentinel that has just started need not send the whole map to nodes that are up to date.
    place(cluster.shards[i], *group, is_first && topology.is_upgraded() ? group->changed : topology.version);
  }
  for (const std::string& group : gone) depart(group);
  shards_ = cluster.shards;
  version_ = topology.version;
}

void MapLog::place(const Shard& shard, const Group& group, Version at) {
  if (entries_[shard.group].shard == shard) return;
  Entry& entry = touch(shard.group, at);
  if (entry.shard) head_.digest -= digest_of(*entry.shard);
  head_.digest += digest_of(shard);
  entry.shard = shard;
  entry.handed_over = at;
  redraw(group, at);
}

void MapLog::depart(const std::string& group) {
  const Group* outline = outlines_.find(group);
  if (outline == nullptr) return;
  Entry& entry = touch(group, head_.version);
  head_.digest -= digest_of(*outline) + digest_of(*entry.shard);
  entry.shard.reset();
  outlines_.erase(group);

  departures_.push_back(group);
  if (departures_.size() <= kDeparturesKept) return;
  if (const auto oldest = entries_.find(departures_.front()); oldest != entries_.end() && !oldest->second.shard) {
    by_time_.erase({oldest->second.touched, oldest->first});
    entries_.erase(oldest);
  }
  departures_.pop_front();
}

void MapLog::redraw(const Group& group, Version at) {
  Entry& entry = touch(group.name, at);
  Group outline = outline_of(group);
  const Group* old = outlines_.find(group.name);
  if (old == nullptr || with_standing(*old, standing_of(outline, at)) != outline) entry.reshaped = at;
  head_.digest += digest_of(outline) - (old != nullptr ? digest_of(*old) : 0);
  outlines_.put(std::move(outline));
}

MapLog::Entry& MapLog::touch(const std::string& group, Version at) {
  Entry& entry = entries_[group];
  by_time_.erase({entry.touched, group});
  entry.touched = at;
  by_time_.emplace(at, group);
  return entry;
}

MapChange MapLog::since(Version base) const {
  MapChange change = head_;
  change.base = base;
  if (base == Version{}) {
    change.cluster.shards = shards_;
    change.outlines = outlines_;
    return change;
  }
  for (auto next = by_time_.lower_bound({successor(base), ""}); next != by_time_.end(); ++next) {
    const std::string& name = next->second;
    const Entry& entry = entries_.at(name);
    if (!entry.shard) {
      change.departed.push_back(name);
      continue;
    }
    const Group& outline = *outlines_.find(name);
    change.standings.push_back(standing_of(outline, entry.touched));
    // A standing cannot name a primary's former run.
    if (entry.reshaped > base || outline.primary != outline.primary_node().member()) change.outlines.put(outline);
    if (entry.handed_over > base) change.cluster.shards.push_back(*entry.shard);
  }
  return change;
}

}  // namespace redoubt::sentinel
