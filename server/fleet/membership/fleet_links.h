// Accepts the links that other programs of the fleet open with REDOUBT LINK, and holds the secret that proves them.
// Control links and pulses go to the heartbeat's thread, and any other to the module that serves its purpose.
#pragma once

#include <functional>
#include <list>
#include <map>
#include <memory>
#include <string>

#include "common/control/fleet_secret.h"
#include "server/fleet/membership/heartbeat.h"

namespace redoubt::server {

class Client;
class IdentityFile;
class Listeners;
class Tls;
struct NodeFacts;

class FleetLinks {
 public:
  using Acceptor = std::function<void(control::Handshake::Opened)>;

  FleetLinks(Registry& registry, net::EventLoop& loop, net::Threads& threads, const NodeFacts& facts, const Tls& tls,
             Listeners& listeners, const IdentityFile& identity, const AofDiskCalls& disk_calls);
  void start();

  bool has_secret() const { return secret_ != nullptr; }  // Without one there are no links, and no heartbeat.
  void warn_if_plain() const;
  Heartbeat& heartbeat() { return heartbeat_; }
  control::Credentials credentials() const;
  void accept(std::string purpose, Acceptor acceptor) { acceptors_[std::move(purpose)] = std::move(acceptor); }
  // For REDOUBT LINK.
  Status open(Client& client, control::Greeting greeting);

 private:
  Status check(const control::Greeting& greeting) const;
  void serve(std::unique_ptr<net::Connection> connection, const control::Greeting& greeting);

  net::EventLoop& loop_;
  const NodeFacts& facts_;
  const Tls& tls_;
  const IdentityFile& identity_;
  std::string secret_file_;
  std::unique_ptr<control::FleetSecret> secret_;
  std::map<std::string, Acceptor> acceptors_;
  std::list<std::unique_ptr<control::Handshake>> handshakes_;
  Heartbeat heartbeat_;  // Its thread reads the secret, so it stops first.
};

}  // namespace redoubt::server
