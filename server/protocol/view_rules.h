// What a view means for a node and for the data that it holds. No clock, socket or disk.
#pragma once

#include "common/topology/node_view.h"

namespace redoubt::server {

// What a node's data says of itself. It refers to the id, since one is made for every batch of writes.
struct DataLabel {
  const topology::GroupId& group;  // Empty for data that belongs to no group.
  topology::Position position;     // At epoch 0 it is not a whole copy.
  bool may_be_ahead = false;       // Of that position, by any amount, but within its epoch.
};

// Whether a view is worth looking at. `newest` is the last that this run has taken, if any, and `own_fleet` is empty
// until the node has joined one. See topology::goes_back() for what earlier runs have seen.
bool is_new_view(const topology::NodeView& offered, const topology::NodeView* newest,
                 const topology::FleetId& own_fleet);

// The position that a node reports. Another group's epochs mean nothing in `home`, so they count as 0.
topology::Position position_in(const topology::GroupId& home, const DataLabel& data);

// These two find data from a history that the topology has lost, which must stop counting as the group's.
bool is_ahead_of(const topology::Group& group, topology::Position position);

struct ForkVerdict {
  bool disown_data = false;
  bool report = false;      // Ask the sentinels to record a possible loss.
  bool end_report = false;  // An earlier report has been recorded, or no longer applies.

  bool operator==(const ForkVerdict&) const = default;
};
// An old copy of the topology can promote a node before those that know better are back. `earlier` is the last view
// that the node applied, in any run, if there is one.
ForkVerdict judge_fork(const topology::NodeView* earlier, const topology::NodeView& view, const topology::Member& self,
                       bool holds_data);

// Whether data that a full copy is about to replace may be the last copy of acknowledged writes, and must be set aside.
// Data at epoch 0 cannot be compared, so any loss after `whole_in`, its last epoch as a whole copy, may concern it.
bool may_be_last_copy(const topology::Group& group, const topology::GroupId& home, const DataLabel& data,
                      topology::Epoch whole_in);

}  // namespace redoubt::server
