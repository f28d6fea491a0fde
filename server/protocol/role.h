// What a view makes of one run of one node. No clock, socket or disk.
// A node that is given a different Role ends the old one first: a replica stops confirming, a primary is deposed.
#pragma once

#include "common/control/node_status.h"
#include "common/topology/node_view.h"

namespace redoubt::server {

struct Role {
  control::NodeRole kind = control::NodeRole::kNone;
  std::string group;
  topology::Epoch epoch{};
  topology::Member primary;
  net::Address primary_address;  // Only for a replica.
  topology::Version created{};   // A node may skip the views between a group and another of the same name.

  bool is_primary() const { return kind == control::NodeRole::kPrimary; }
  bool is_replica() const { return kind == control::NodeRole::kReplica; }
  std::string_view name() const;
  bool operator==(const Role&) const = default;
};

// Null unless the view lists this very run.
const topology::Node* listing_of(const topology::Member& member, const topology::NodeView& view);
Role role_for(const topology::NodeView& view, const topology::Member& self);

// From a replica: in `epoch`, this run of it holds the stream up to `offset`. It may grant a lease too.
struct Confirmation {
  topology::Member member;
  topology::Epoch epoch{};
  topology::ReplOffset offset{};
  Millis lease{};
};

}  // namespace redoubt::server
