// The fleet as the planner sees it. A plan edits its layout as it goes, so each choice takes account of those before.
// A layout points into the topology, so it lasts only until control returns to the loop.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "clusterd/placement/spares.h"
#include "clusterd/placement/timeline.h"

namespace redoubt::clusterd::placement {

// Places in Layout::hosts and Layout::zones. All that have no zone share one.
struct Spot {
  std::size_t host = 0;
  std::size_t zone = 0;
};

struct Host {
  topology::HostMark mark;
  std::uint64_t memory = 0;     // 0 if that is not known.
  std::uint64_t committed = 0;  // The sum of its members' footprints.
  std::size_t nodes = 0;
  std::size_t primaries = 0;
  bool is_alive = false;  // Something on it answers.

  bool is_open() const { return !mark.drained && !mark.maintenance; }
};

struct Zone {
  std::string name;
  bool is_alive = false;
};

// One that is ready.
struct Spare {
  topology::Party party;
  Spot spot;
  std::uint64_t memory_limit = 0;
  bool is_taken = false;
  control::Keeping keeps = control::Keeping::kNothing;  // By its own settings.
};

// A member of a group.
struct Seat {
  topology::Party party;
  Spot spot;
  std::uint64_t footprint = 0;  // Its maxmemory, or its data if that is more.
  int priority = topology::kDefaultPriority;
  bool is_lost = false;
  Millis down_for{};
  bool in_maintenance = false;  // By its own mark, or its host's.
  bool can_lead = false;        // It is the primary, or a switchover to it would do no harm.
  std::optional<control::Keeping> keeps;
};

// What a node must have room for, and the settings that its group gives it.
struct Demand {
  std::uint64_t data = 0;
  std::optional<std::uint64_t> limit;  // The maxmemory that the group gives its nodes.
  std::uint64_t primary_limit = 0;     // The one that its primary has.
  std::optional<bool> logs;            // appendonly
  std::optional<bool> syncs;           // appendfsync always
  std::optional<bool> saves;           // Any save point.

  // The least that a node is sure to keep under those, given what it keeps now.
  control::Keeping keeping_of(control::Keeping own) const;
};

struct GroupLayout {
  const topology::Group* group = nullptr;
  std::vector<Seat> seats;
  std::size_t primary = 0;  // Its place in `seats`.
  Demand demand;
  bool serves = false;
  bool is_healthy = false;
  Millis healthy_for{};
  topology::JobId job;  // One that has steps left for it.
};

// A voter or a standby.
struct SentinelSeat {
  topology::Party party;
  Spot spot;
  bool is_live = false;
  bool announces = false;
  Millis since{};  // For how long a voter has been down, or a standby has answered.
};

struct Layout {
  std::vector<Host> hosts;
  std::vector<Zone> zones;
  std::vector<GroupLayout> groups;  // In the topology's order.
  std::vector<Spare> spares;
  std::size_t spares_with_data = 0;
  std::vector<SentinelSeat> voters;
  std::vector<SentinelSeat> standbys;  // Those that answer.
  topology::JobId voters_job;
  Millis calm_for{};
  // A group, or none for the voters, and a member that lately failed to join it or lead it.
  std::set<std::pair<std::string, std::string>> shunned;
  std::set<std::string> cancelled;  // The groups, and none for the voters, whose steps an operator lately cancelled.

  std::optional<std::size_t> find_host(std::string_view name) const;
  const GroupLayout* find_group(std::string_view name) const;
};

// `now` is compared with the times at which jobs ended.
Layout survey_layout(const FleetState& state, const Timeline& timeline, UnixMillis now);
Demand demand_of(const topology::NodeSettings& settings);

}  // namespace redoubt::clusterd::placement
