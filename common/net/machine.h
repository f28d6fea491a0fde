#pragma once

#include "common/base/disk.h"
#include "common/base/random.h"
#include "common/net/event_loop.h"
#include "common/net/threads.h"

namespace redoubt::net {

// All that a daemon takes from the machine under it. Only the code that wires a program takes the whole.
struct Machine {
  EventLoop& loop;
  Threads& threads;
  Disk& disk;
  Entropy& entropy;
};

}  // namespace redoubt::net
