#pragma once

#include "common/net/connection.h"
#include "common/net/scheduler.h"

namespace redoubt::net {

// One thread's timers and links. os::AsioLoop is the real one.
class EventLoop : public Scheduler, public Network {};

}  // namespace redoubt::net
