// Posts events to one URL, in order. A delivery that fails is tried again, after pauses that double; the queue is
// bounded and drops its oldest. A URL may hold a secret, so logs name a webhook by its place in the configuration.
#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <string>

#include "common/http/client.h"
#include "common/net/event_loop.h"

namespace redoubt::clusterd {

class Webhook {
 public:
  static constexpr std::size_t kQueueLimit = 1000;
  static constexpr int kAttempts = 8;

  struct Options {
    std::string url;
    std::string secret;  // If set, each body is signed with it.
    std::size_t number = 1;
    Millis first_pause{500};
  };

  Webhook(net::EventLoop& loop, Options options) : loop_(loop), options_(std::move(options)), pause_(loop) {}

  void post(std::string body);
  std::uint64_t delivered() const { return delivered_; }
  std::uint64_t dropped() const { return dropped_; }

 private:
  void send_next();
  void attempt(const std::string& body, int attempts_made);

  net::EventLoop& loop_;
  Options options_;
  std::deque<std::string> queue_;
  std::unique_ptr<http::Fetch> fetch_;  // Set from a delivery's first attempt to its end.
  net::Timer pause_;
  std::uint64_t delivered_ = 0;
  std::uint64_t dropped_ = 0;
};

}  // namespace redoubt::clusterd
