#include "server/net/nap_policy.h"

#include <algorithm>
#include <utility>

namespace redoubt::server {

void NapPolicy::on_input(Window& seen) {
  ++inputs_;
  ++inputs_in_turn_;
  if (std::exchange(seen, window_) != window_) ++clients_;
}

Micros NapPolicy::on_turn_end(Instant now, Micros longest) {
  constexpr Millis kWindow{4};
  constexpr std::int64_t kFewestExpected = 2;
  if (const Micros length = now - window_began_; length >= kWindow && inputs_ > 0) {
    const Micros nap = std::min(longest, length * clients_ / inputs_ / 10);
    nap_ = nap * inputs_ >= length * kFewestExpected ? nap : Micros::zero();
    crowd_ = clients_ / 4;
    inputs_ = clients_ = 0;
    window_began_ = now;
    window_ = Window{static_cast<std::uint64_t>(window_) + 1};
  }
  return std::exchange(inputs_in_turn_, 0) < crowd_ ? nap_ : Micros::zero();
}

}  // namespace redoubt::server
