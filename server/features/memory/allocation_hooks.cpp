#include "server/features/memory/allocation_hooks.h"

#include <openssl/crypto.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <new>
#include <vector>

#include "common/base/allocation.h"
#include "common/base/buffer_memory.h"
#include "common/base/log.h"
#include "server/engine/buffer_budget.h"
#include "server/features/memory/ceilings.h"

namespace redoubt::server {
namespace {

constexpr std::size_t kBytesForLastWords = 128 * 1024;

std::atomic<void*> kept_for_last_words = nullptr;
pid_t node_process = 0;
std::terminate_handler usual_terminate = nullptr;
BufferBudget* reply_budget = nullptr;

void log_exhaustion() {
  if (::getpid() != node_process) return;  // A forked child may have inherited the logger's lock.
  std::free(kept_for_last_words.exchange(nullptr));
  log::error("out of memory: an allocation failed, so the node stops");
  const std::vector<Ceiling> ceilings = Ceilings().read();
  if (!ceilings.empty()) log::error("{}", std::ranges::min(ceilings, {}, &Ceiling::room).describe());
}

void on_terminate() {
  std::set_terminate(usual_terminate);  // Logging may throw too.
  try {
    if (const std::exception_ptr cause = std::current_exception()) std::rethrow_exception(cause);
  } catch (const std::bad_alloc&) {
    std::fputs("out of memory\n", stderr);
    log_exhaustion();
  } catch (const std::exception& failure) {
    // Such as a thread that finds no room for its stack.
    if (::getpid() == node_process) log::error("the node stops: {}", failure.what());
  }
  usual_terminate();
}

}  // namespace

void install_allocation_hooks() {
  CRYPTO_set_mem_functions(
      [](std::size_t bytes, const char*, int) { return buffer::allocate(bytes); },
      [](void* old, std::size_t bytes, const char*, int) { return buffer::reallocate(old, bytes); },
      [](void* old, const char*, int) { buffer::release(old); });
  node_process = ::getpid();
  kept_for_last_words = std::malloc(kBytesForLastWords);
  set_allocation_reporter(log_exhaustion);
  usual_terminate = std::set_terminate(on_terminate);
}

ReplyGrowthHook::ReplyGrowthHook(BufferBudget& budget) {
  reply_budget = &budget;
  buffer::growth_check.has_room = [](std::size_t bytes) { return reply_budget->has_room_for_buffer(bytes); };
}

ReplyGrowthHook::~ReplyGrowthHook() {
  buffer::growth_check = {};
  reply_budget = nullptr;
}

}  // namespace redoubt::server
