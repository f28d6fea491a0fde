// CLIENT PAUSE and CLIENT UNPAUSE.
#pragma once

#include "common/net/event_loop.h"
#include "server/engine/gate.h"
#include "server/engine/server.h"

namespace redoubt::server {

class Pause final : public Module, private Gate {
 public:
  explicit Pause(Server& server);

  // A pause that is under way keeps the later end and the wider scope.
  void begin(Millis duration, bool reads_too);
  void end();

 private:
  Verdict admit(const Request& request) override;

  Server& server_;
  net::Timer timer_;
  Instant until_;
  bool reads_too_ = false;
};

}  // namespace redoubt::server
