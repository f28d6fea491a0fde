// The stream commands' module: their settings, and the alarms of readers that wait for something to claim.
#pragma once

#include <set>
#include <string>
#include <tuple>

#include "common/net/event_loop.h"
#include "server/engine/server.h"
#include "server/features/types/stream/entry_log.h"
#include "server/features/types/stream/producers.h"

namespace redoubt::server {

class Streams final : public Module {
 public:
  explicit Streams(Server& server);

  // Clients blocked on the key try again at this time.
  void wake_at(UnixMillis time, int db, std::string_view key);

  stream::NodeLimits node_limits;
  stream::RetryWindow retry_window;  // Of new streams.

 private:
  void set_timer();
  void wake_due();

  Server& server_;
  std::set<std::tuple<UnixMillis, int, std::string>> alarms_;
  net::Timer timer_;
};

}  // namespace redoubt::server
