// Applications that know only a proxy. Each keeps one connection for as long as it can, sends pipelines on it without
// waiting for their replies, and never sends a request again.
#pragma once

#include <deque>
#include <memory>
#include <optional>

#include "tests/sim/checks/conversation.h"

namespace redoubt::sim {

class ProxyClients {
 public:
  ProxyClients(Fleet& fleet, Oracle& oracle);

  void start();
  void calm_down() { hangs_up_ = false; }
  void stop();  // Each then reads all its keys once more.

  // Each says what is still wrong, or nothing.
  std::string who_has_not_written_since(Instant then) const;
  std::string who_waits() const;

 private:
  using Request = Conversation::Request;
  struct Application {
    ProxyHost& proxy;
    std::unique_ptr<net::Connection> connection;
    std::optional<Conversation> conversation;  // While there is a connection.
    std::deque<Request> planned;
  };

  void act(Application& application);
  void connect(Application& application);
  void disconnect(Application& application);
  void plan(Application& application);
  void plan_transaction(Application& application, std::size_t key);
  Request cell_request(Application& application);
  std::vector<std::size_t> some_keys(const Application& application);
  void send(Application& application, std::size_t count);

  Fleet& fleet_;
  World& world_;
  Oracle& oracle_;
  ProxyLedger ledger_;
  std::deque<Application> applications_;
  std::size_t connections_ = 0;
  bool active_ = false;
  bool hangs_up_ = true;
};

}  // namespace redoubt::sim
