// Makes a fenced source's keys and functions those of its former follower, which stands still meanwhile. It serves a
// source that cannot be a replica, as a cluster's servers cannot. The fence lets nobody else write.
#pragma once

#include <functional>
#include <vector>

#include "clusterd/sources/round.h"
#include "clusterd/sources/source_map.h"

namespace redoubt::clusterd::sources {

struct CopyBack {
  struct Owner {
    Server server;
    SlotSet slots;
  };

  std::vector<Owner> from;
  std::vector<Owner> to;
  std::function<Status()> may_go_on;  // Asked before each write.
};

void copy_back(const Services& services, CopyBack copy, std::function<void(Status)> done);

}  // namespace redoubt::clusterd::sources
