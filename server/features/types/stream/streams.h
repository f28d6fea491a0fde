// The stream commands' module: their settings, and the alarms of readers that wait for something to claim.
#pragma once

#include <set>
#include <string>
#include <tuple>

#include "common/net/scheduler.h"
#include "server/features/types/stream/entry_log.h"
#include "server/features/types/stream/producers.h"

namespace redoubt::server {

class Blocking;
class Dispatcher;
struct Registry;

class Streams {
 public:
  Streams(Registry& registry, net::Scheduler& scheduler, Dispatcher& dispatcher, Blocking& blocking);

  // Clients blocked on the key try again: when the running command is over, or at this time.
  void wake(int db, std::string_view key);
  void wake_at(UnixMillis time, int db, std::string_view key);

  stream::NodeLimits node_limits;
  stream::RetryWindow retry_window;  // Of new streams.

 private:
  void set_timer();
  void wake_due();

  const Clock& clock_;
  Dispatcher& dispatcher_;
  Blocking& blocking_;
  std::set<std::tuple<UnixMillis, int, std::string>> alarms_;
  net::Timer timer_;
};

}  // namespace redoubt::server
