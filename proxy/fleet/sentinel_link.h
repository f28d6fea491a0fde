// A connection to one sentinel, on which a SENTINEL ROUTES always waits for the next change. It redials by itself.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "common/net/event_loop.h"
#include "common/resp/value.h"
#include "proxy/fleet/route_choice.h"

namespace redoubt::proxy {

class SentinelLink {
 public:
  struct Settings {
    std::string name;
    std::string user;
    std::string password;
    const tls::Context* tls = nullptr;
  };

  // `on_report` must not destroy the link.
  SentinelLink(net::EventLoop& loop, const Settings& settings, const RouteChoice& choice, net::Address address,
               bool configured, std::function<void()> on_report);

  const SentinelReport& report() const { return report_; }

 private:
  void dial();
  void ask();
  void expect_data();
  void on_data();
  void on_reply(const resp::Value& reply);
  Status take_routes(const resp::Value& reply);
  std::string explain(std::string_view refusal) const;
  void note_trouble(std::string trouble, bool answers);
  void hang_up(std::string trouble, bool answers);

  net::EventLoop& loop_;
  const Settings& settings_;
  const RouteChoice& choice_;
  std::function<void()> on_report_;
  SentinelReport report_;
  std::string digest_;     // Of the report's routes.
  std::string asked_for_;  // In the request that is out.
  bool logging_in_ = false;
  std::unique_ptr<net::Connection> connection_;
  net::Timer timer_;
};

}  // namespace redoubt::proxy
