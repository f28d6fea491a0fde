// What a cut-over knows of each shard, and the rounds of questions by which it learns that.
#pragma once

#include <functional>
#include <list>
#include <optional>
#include <string>
#include <vector>

#include "clusterd/sources/cutover_check.h"
#include "clusterd/sources/round.h"
#include "clusterd/sources/source_map.h"

namespace redoubt::clusterd::sources {

// A server or sentinel of the source.
struct FenceTarget {
  topology::Fence fence;
  bool is_promotable = false;  // Sentinels or a cluster know it, so it must be fenced if it runs.
  Result<ServerInfo> info = Error{};
  bool was_fenced = false;
  bool is_at_rest = true;  // A sentinel: it names this primary, and is not failing it over.
  Status fenced;           // Or, before that, whether it could be.
  Status saved;
};

// The rounds' handlers refer into it, so it must stay where it is.
struct CutoverPart {
  topology::Group group;  // As it was at the last reading of its nodes.
  CutoverReading first;
  CutoverReading last;
  std::list<FenceTarget> targets;  // The source's primary is the first.
  std::vector<topology::Fence> missed;
  // It ends by an order. This only keeps the source from staying paused if the daemon dies.
  Millis longest_pause{5000};
  Result<SourceMap> own_view = Error{};  // Of a cluster, as that primary has it.

  const topology::OutsideSource& source() const { return *group.source; }
  bool is_group() const { return last.source && !last.source->group_id.empty(); }

  void read_source(Round& round);
  void read_nodes(Round& round, const FleetState& state, const topology::Group& now);
  void survey(Round& round, const SourceMap& map, const std::string& token);
  // Drops the targets that are no concern or out of reach, with a note. Fails if one that must be fenced cannot be.
  Obstacle choose_targets(std::vector<std::string>& notes);
  void raise(Round& round, const topology::Topology& topology);
  // After the source has been read once more.
  Obstacle check_fenced(const topology::Topology& topology) const;
  Obstacle check_slots(const topology::Topology& topology) const;
  std::vector<topology::Fence> fences() const;
};

}  // namespace redoubt::clusterd::sources
