// Empties a node that is in no group, so that it can be placed again.
#pragma once

#include <optional>

#include "common/base/result.h"
#include "common/topology/group.h"

namespace redoubt::server {

class Membership;
class Persistence;
class Replication;
class ViewRecord;

class DataDiscard {
 public:
  DataDiscard(Persistence& persistence, Replication& replication, const ViewRecord& record, Membership& membership);
  void start();  // After the view record has started.

  // Only if the node is still this run, with the data of this group. The error is a RESP error's text.
  Status run(const topology::RunId& run, const topology::GroupId& home);

 private:
  Status check(const topology::RunId& run, const topology::GroupId& home) const;
  bool may_hold_last_copy() const;

  Persistence& persistence_;
  Replication& replication_;
  const ViewRecord& record_;
  const Membership& membership_;
  std::optional<topology::Group> last_group_;  // As the node last saw it.
};

}  // namespace redoubt::server
