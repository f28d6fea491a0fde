// HOTKEYS: which keys take the most time and traffic, measured while an operator asks.
#pragma once

#include <memory>

#include "common/net/event_loop.h"
#include "server/engine/call.h"
#include "server/engine/dispatcher.h"
#include "server/engine/server.h"

namespace redoubt::server {

class HotKeys final : public Module {
 public:
  explicit HotKeys(Server& server);
  ~HotKeys() override;

  Status begin(Call& call);
  bool stop();  // False if it was not running.
  Status reset();
  void report(resp::Writer& reply) const;

 private:
  struct Session;

  bool active() const;
  void observe(const Dispatcher::Ran& ran);

  Server& server_;
  net::Timer timer_;
  std::unique_ptr<Session> session_;
};

}  // namespace redoubt::server
