// Asks another sentinel how things stand, while the one that the daemon follows is silent.
#pragma once

#include <functional>
#include <memory>

#include "common/control/link.h"

namespace redoubt::clusterd {

class Scout {
 public:
  // `on_report` may destroy the scout. It is called only for a sentinel of the credentials' fleet that has a majority.
  Scout(net::EventLoop& loop, net::Address address, control::Credentials credentials,
        std::function<void(const control::Observation&)> on_report);

  void ask() { link_->send(control::Ping{}); }
  const net::Address& address() const { return address_; }
  Instant heard_at() const { return heard_at_; }

 private:
  net::Address address_;
  Instant heard_at_;
  std::unique_ptr<control::Link> link_;
};

}  // namespace redoubt::clusterd
