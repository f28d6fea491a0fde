// Decides when the command thread sleeps briefly between turns. Under a steady stream from many clients, being woken
// for each request costs more than serving it; after a nap several are ready at once.
// - A nap is at most a tenth of the time between one client's requests, so it cannot be what slows the clients down.
// - There is none unless a few requests are expected during it, or when they are queueing already.
#pragma once

#include <cstddef>
#include <cstdint>

#include "common/base/time.h"

namespace redoubt::server {

class NapPolicy {
 public:
  enum class Window : std::uint64_t {};

  // `seen` is the client's own note of when it was last counted.
  void on_input(Window& seen);
  // How long to sleep, now that the input of one turn is served.
  Micros on_turn_end(Instant now, Micros longest);

 private:
  Window window_{1};
  Instant window_began_;
  std::int64_t inputs_ = 0;
  std::int64_t clients_ = 0;
  std::int64_t inputs_in_turn_ = 0;
  Micros nap_{0};
  std::int64_t crowd_ = 0;  // This many inputs in one turn mean a queue.
};

}  // namespace redoubt::server
