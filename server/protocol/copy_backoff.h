// Keeps a replica that cannot follow the load from taking one full copy after another. No clock or socket.
// Once it has been cut off for its lag twice running, its next copy waits: until writes have slowed to half, or for a
// pause that doubles each time.
#pragma once

#include <map>

#include "common/base/time.h"
#include "common/net/address.h"
#include "server/protocol/history.h"

namespace redoubt::server {

class CopyBackoff {
 public:
  // Call at least once a second.
  void on_tick(ReplOffset end, Instant now);
  void on_cut_off(const net::Address& replica, Instant now);
  bool may_copy(const net::Address& replica, Instant now) const;

 private:
  struct Failure {
    Seconds pause{};
    Instant until;
    double bytes_a_second = 0;
  };

  std::map<net::Address, Failure> failures_;
  Instant measured_at_;
  ReplOffset measured_end_{};
  double bytes_a_second_ = 0;
};

}  // namespace redoubt::server
