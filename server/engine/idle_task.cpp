#include "server/engine/idle_task.h"

#include <utility>

#include "server/engine/dispatcher.h"
#include "server/engine/server.h"

namespace redoubt::server {

IdleTask::IdleTask(Server& server, std::function<void()> work)
    : server_(server), state_(std::make_shared<State>(State{std::move(work)})) {}

void IdleTask::soon() {
  if (std::exchange(state_->posted, true)) return;
  server_.dispatcher().when_idle([weak = std::weak_ptr(state_)] {
    if (const auto state = weak.lock()) {
      state->posted = false;
      state->work();
    }
  });
}

void IdleTask::now_if_idle() { server_.dispatcher().busy() ? soon() : state_->work(); }

}  // namespace redoubt::server
