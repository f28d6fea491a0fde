// The operator and clusterd. Each request goes to any one sentinel, and is based on what that one knows.
#pragma once

#include "tests/sim/fleet.h"

namespace redoubt::sim {

class Administrator {
 public:
  explicit Administrator(Fleet& fleet);

  bool has_built_fleet() const;
  // A switchover, a slot move or a reconfiguration. Jobs are driven, and lost sentinels replaced, without being asked.
  void meddle();
  void restore_everything() { restoring_ = true; }

 private:
  using Plan = std::vector<Change> (Administrator::*)(const Topology&);

  void consult(Plan plan);
  void keep_up();
  std::vector<Change> duties(const Topology& topology);
  std::vector<Change> build(const Topology& topology);
  std::vector<Change> whims(const Topology& topology);
  std::vector<Change> reconfigure(const Topology& topology);
  void restore(const Topology& topology, std::vector<Change>& changes);
  Job new_job(const Topology& topology);

  Fleet& fleet_;
  World& world_;
  bool restoring_ = false;
};

}  // namespace redoubt::sim
