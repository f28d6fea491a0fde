// The hidden subcommands of CLUSTER, with which clusterd plans and forms a cluster.
#pragma once

#include "common/base/clock.h"

namespace redoubt::server {

class Cluster;
class Evictor;
class Persistence;
class Seal;
struct Registry;

struct PlannerCommands {
  PlannerCommands(Registry& registry, const Clock& clock, const Evictor& evictor, const Persistence& persistence,
                  Seal& seal, Cluster& cluster);

  // For the handlers.
  const Clock& clock;
  const Evictor& evictor;
  const Persistence& persistence;
  Seal& seal;
  Cluster& cluster;
};

}  // namespace redoubt::server
