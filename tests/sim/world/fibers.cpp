#include "tests/sim/world/fibers.h"

#include <sys/mman.h>

#include <cstdlib>
#include <utility>

#include "common/base/check.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

// A killed process is abandoned, as a real one is, and not destroyed.
extern "C" const char* __asan_default_options() { return "detect_leaks=0"; }

namespace redoubt::sim {
namespace {

constexpr std::size_t kStackBytes = 512 * 1024;

Fibers* entering = nullptr;
Fibers::Fiber* left = nullptr;

// ASan must be told which stack is in use.
void announce_switch([[maybe_unused]] Fibers::Fiber* from, [[maybe_unused]] Fibers::Fiber* to) {
  left = from;
#ifdef __SANITIZE_ADDRESS__
  __sanitizer_start_switch_fiber(nullptr, to->stack, to->size);
#endif
}

void announce_arrival() {
#ifdef __SANITIZE_ADDRESS__
  __sanitizer_finish_switch_fiber(nullptr, &left->stack, &left->size);
#endif
}

}  // namespace

void Fibers::run() { switch_to(fresh()); }
void Fibers::park() { switch_to(fresh()); }
void Fibers::resume(Fiber* parked) { leave_for(parked); }
void Fibers::restart_loop() { leave_for(fresh()); }

void Fibers::enter() {
  announce_arrival();
  Fibers& fibers = *entering;
  fibers.loop_();
  fibers.leave_for(&fibers.caller_);
}

Fibers::Fiber* Fibers::fresh() {
  if (spare_.empty()) {
    void* stack = ::mmap(nullptr, kStackBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    REDOUBT_CHECK(stack != MAP_FAILED);
    spare_.push_back(new Fiber{.stack = stack, .size = kStackBytes});
  }
  Fiber* volatile fiber = spare_.back();
  spare_.pop_back();
#ifdef __SANITIZE_ADDRESS__
  ASAN_UNPOISON_MEMORY_REGION(fiber->stack, fiber->size);
#endif
  ::getcontext(&fiber->context);
  fiber->context.uc_stack = {.ss_sp = const_cast<void*>(fiber->stack), .ss_size = fiber->size};
  ::makecontext(&fiber->context, enter, 0);
  fiber->context.uc_stack = {};  // Or ASan would forget the poisoned parts of this stack at each switch to it.
  entering = this;
  return fiber;
}

void Fibers::switch_to(Fiber* next) {
  Fiber* const from = std::exchange(current_, next);
  announce_switch(from, next);
  ::swapcontext(&from->context, &next->context);
  announce_arrival();
}

void Fibers::leave_for(Fiber* next) {
  spare_.push_back(std::exchange(current_, next));
  announce_switch(spare_.back(), next);
  ::setcontext(&next->context);
  std::abort();
}

}  // namespace redoubt::sim
