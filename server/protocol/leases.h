// The leases with which a `sync` primary answers reads without waiting for its replicas. No clock, socket or disk.
// A replica that grants one promises not to serve as a primary until it has run out. The primary counts it from before
// it wrote the marker that the grant confirms, and the replica from the grant, with a margin for the clocks' rates.
#pragma once

#include <deque>
#include <map>

#include "common/topology/group.h"

namespace redoubt::server {

constexpr Millis kLongestLease{100};

// What a replica of this group grants: nothing unless its reads are leased, and at most the floor of detection.
Millis lease_length(const topology::Group& group);

// A primary's, within one epoch.
class HeldLeases {
 public:
  void on_marker(topology::ReplOffset marker, BootTime now);
  void on_grant(const topology::Member& member, topology::ReplOffset confirmed, Millis length);
  bool is_running(const topology::Member& member, BootTime now) const;

 private:
  struct Marker {
    topology::ReplOffset offset;
    BootTime written;
  };
  struct Lease {
    topology::RunId run;
    BootTime until;
  };

  std::deque<Marker> markers_;  // Those that could still earn a lease.
  std::map<topology::NodeId, Lease> leases_;
};

// Those that one run of a node has granted, or that an earlier run may have.
class GrantedLeases {
 public:
  explicit GrantedLeases(Instant started) { on_grant(kLongestLease, started); }

  void on_grant(Millis length, Instant now);
  // For a node that `group` names as its primary.
  Instant serves_from(const topology::Group& group) const;

 private:
  Instant until_;
};

}  // namespace redoubt::server
