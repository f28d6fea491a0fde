#pragma once

#include <functional>
#include <memory>

namespace redoubt::server {

class Server;

// Work that must not run in the middle of a command: a long script lets the loop turn. Cancelled by destruction.
class IdleTask {
 public:
  IdleTask(Server& server, std::function<void()> work);

  void soon();
  void now_if_idle();

 private:
  struct State {
    std::function<void()> work;
    bool posted = false;
  };

  Server& server_;
  std::shared_ptr<State> state_;
};

}  // namespace redoubt::server
