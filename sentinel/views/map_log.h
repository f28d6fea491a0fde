// One cluster's map, with the version at which this sentinel saw each part of it change, so that it can say what a
// node lacks at a cost in step with that. No clock, socket or disk.
#pragma once

#include <deque>
#include <map>
#include <set>

#include "common/topology/map_change.h"

namespace redoubt::sentinel {

class MapLog {
 public:
  // Call it for each topology that has the cluster. `changed` has its groups whose rows differ from the last call's,
  // and `moved` those whose moves do.
  void follow(const topology::Topology& topology, const topology::Cluster& cluster,
              const std::set<std::string>& changed, const std::set<std::string>& moved);

  topology::Version version() const { return version_; }  // A node's view must be at least this new.
  std::size_t size() const { return outlines_.size(); }
  // To the topology last followed. A base of 0 gives the whole map.
  topology::MapChange since(topology::Version base) const;

 private:
  struct Entry {
    std::optional<topology::Shard> shard;  // Nothing once the group has left.
    topology::Version touched{};
    topology::Version reshaped{};  // In a way that a standing cannot tell.
    topology::Version handed_over{};
  };

  void follow_shards(const topology::Topology& topology, const topology::Cluster& cluster);
  void place(const topology::Shard& shard, const topology::Group& group, topology::Version at);
  void depart(const std::string& group);
  void redraw(const topology::Group& group, topology::Version at);
  Entry& touch(const std::string& group, topology::Version at);

  topology::MapChange head_;  // What every change begins with.
  std::vector<topology::Shard> shards_;
  topology::Table<topology::Group> outlines_;
  std::map<std::string, Entry> entries_;
  std::set<std::pair<topology::Version, std::string>> by_time_;
  std::deque<std::string> departures_;
  topology::Version version_{};
};

}  // namespace redoubt::sentinel
