// Stacks for code that blocks. The world's loop runs on one fiber at a time. When a task blocks, its fiber is parked,
// and the loop starts afresh on another. When the task is resumed, its fiber finishes it and then carries on the loop.
#pragma once

#include <ucontext.h>

#include <functional>
#include <vector>

namespace redoubt::sim {

class Fibers {
 public:
  struct Fiber {
    ucontext_t context;
    const void* stack = nullptr;
    std::size_t size = 0;
  };

  explicit Fibers(std::function<void()> loop) : loop_(std::move(loop)) {}

  void run();  // Returns when the loop does.
  Fiber* current() const { return current_; }
  void park();  // Returns after resume(current()).
  // These two abandon the current fiber, without unwinding it.
  [[noreturn]] void resume(Fiber* parked);
  [[noreturn]] void restart_loop();

 private:
  static void enter();
  Fiber* fresh();
  void switch_to(Fiber* next);
  [[noreturn]] void leave_for(Fiber* next);

  std::function<void()> loop_;
  Fiber caller_;
  Fiber* current_ = &caller_;
  static inline std::vector<Fiber*> spare_;
};

}  // namespace redoubt::sim
