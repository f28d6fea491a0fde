// HOTKEYS: which keys take the most time and traffic, measured while an operator asks.
#pragma once

#include <memory>

#include "common/net/scheduler.h"
#include "server/engine/call.h"
#include "server/engine/dispatcher.h"

namespace redoubt::server {

class HotKeys {
 public:
  HotKeys(Registry& registry, net::Scheduler& scheduler, Dispatcher& dispatcher);
  ~HotKeys();

  Status begin(Call& call);
  bool stop();  // False if it was not running.
  Status reset();
  void report(resp::Writer& reply) const;

 private:
  struct Session;

  bool active() const;
  void observe(const Dispatcher::Ran& ran);

  const Clock& clock_;
  Dispatcher& dispatcher_;
  net::Timer timer_;
  std::unique_ptr<Session> session_;
};

}  // namespace redoubt::server
