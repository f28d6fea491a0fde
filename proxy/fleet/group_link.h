// The link to a group's primary, or to one of its replicas, which all the proxy's clients share. It dials until it is
// up.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "common/net/event_loop.h"
#include "common/tunnel/greeting.h"
#include "common/tunnel/multiplexer.h"
#include "common/tunnel/routes.h"

namespace redoubt::proxy {

class GroupLink {
 public:
  struct Services {
    net::EventLoop& loop;
    const tls::Context* tls;
    std::string label;
    std::function<void(tunnel::Welcome)> on_welcome;  // From a primary.
    std::function<void(bool)> on_needs_login;
    std::function<void()> on_change;  // It has come up or gone down.
  };

  // With an address, it is the link to that replica.
  GroupLink(const Services& services, std::uint64_t serial, tunnel::GroupRoute route,
            std::optional<net::Address> replica = {});
  void follow(tunnel::GroupRoute route);

  std::uint64_t serial() const { return serial_; }  // No other link has had it.
  const tunnel::GroupRoute& route() const { return route_; }
  const std::optional<net::Address>& replica() const { return replica_; }
  bool is_up() const { return channels_ != nullptr; }
  const net::Address& address() const { return address_; }
  std::uint64_t epoch() const { return epoch_; }
  std::uint64_t last_loss() const { return last_loss_; }  // See tunnel::Welcome.
  const std::string& trouble() const { return trouble_; }

  std::unique_ptr<tunnel::Channel> open(const tunnel::ChannelDetails& details);  // Only while it is up.

  bool is_retired = false;  // The routes no longer have it. It lasts while a client has something to ask it.
  bool is_deleted = false;  // And its data has not moved to another group.

 private:
  void dial();
  const net::Address& next_address();
  void await_welcome(Millis patience);
  void read_welcome();
  Status check(const tunnel::Welcome& welcome) const;
  void beat();
  void fail(std::string_view cause);

  const Services& services_;
  const std::uint64_t serial_;
  tunnel::GroupRoute route_;
  const std::optional<net::Address> replica_;
  net::Address address_;
  std::unique_ptr<net::Connection> dialled_;
  std::unique_ptr<tunnel::Multiplexer> channels_;
  net::Timer timer_;
  std::string trouble_ = "it has not been reached yet";
  std::uint64_t epoch_ = 0;  // The node's.
  std::uint64_t last_loss_ = 0;
  Instant since_;  // When it came up, or went down, or the routes named another primary.
  std::size_t attempts_ = 0;
  std::uint64_t bytes_heard_ = 0;
  int silent_beats_ = 0;
  int patience_ = 1;  // Doubles when silence ends a link, so that a long command gets to finish in the end.
};

}  // namespace redoubt::proxy
