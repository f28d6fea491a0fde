// Scaffolding, while modules are changed to take what they need. It goes when the last of them has been.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "common/base/check.h"
#include "common/net/machine.h"
#include "server/data/keyspace/databases.h"
#include "server/engine/blocking.h"
#include "server/engine/clients.h"
#include "server/engine/dispatcher.h"
#include "server/engine/effects.h"
#include "server/engine/node_facts.h"
#include "server/engine/output_hold.h"
#include "server/engine/registry.h"
#include "server/engine/ticker.h"

namespace redoubt::server {

class Module {
 public:
  virtual ~Module() = default;
  virtual void start() {}
};

class Server {
 public:
  explicit Server(const net::Machine& given) : machine(given) { dispatcher_.context.server = clients_.server = this; }

  void start() {
    databases_.create(static_cast<int>(options.databases));
    for (const auto& start : starts_) start();
  }

  template <typename T, typename... Needs>
  T& add(Needs&&... needs) {
    T* module = nullptr;
    if constexpr (sizeof...(needs) == 0 && std::is_constructible_v<T, Server&>) {
      module = new T(*this);
    } else {
      module = new T(std::forward<Needs>(needs)...);
    }
    if constexpr (requires { module->start(); }) starts_.push_back([module] { module->start(); });
    return *(slot<T>() = module);
  }
  template <typename T>
  T& get() {
    if constexpr (std::is_same_v<T, Blocking>) return blocking;
    REDOUBT_CHECK(slot<T>() != nullptr);
    return *slot<T>();
  }
  void add_commands(std::string_view group, std::span<const Command> commands) {
    registry.commands.add(group, commands);
  }

  net::EventLoop& loop() { return machine.loop; }
  config::Settings& settings() { return registry.settings; }
  CommandTable& commands() { return registry.commands; }
  KeyspaceContext& keyspace() { return keyspace_; }
  Databases& databases() { return databases_; }
  Db& db(int index) { return databases_[index]; }
  Clients& clients() { return clients_; }
  Dispatcher& dispatcher() { return dispatcher_; }
  Effects& effects() { return effects_; }
  OutputHold& output_hold() { return output_hold_; }
  Info& info() { return registry.info; }
  const std::string& run_id() const { return options.run_id; }
  Seconds uptime() const { return ticker.uptime(); }

  net::Machine machine;
  Registry registry;
  NodeFacts options{registry.settings, machine.entropy.hex(40)};
  KeyspaceContext keyspace_;
  Ticker ticker{registry, machine.loop, keyspace_};
  Databases databases_{keyspace_};
  Effects effects_{registry.commands};
  Clients clients_{registry, machine.loop};
  OutputHold output_hold_{machine.loop, effects_, clients_};
  Dispatcher dispatcher_{registry, machine.loop, options, databases_, effects_, clients_, output_hold_};
  Blocking blocking{registry, databases_, dispatcher_};

  bool& cluster_mode = options.cluster_mode;
  bool& slots_spread = options.slots_spread;
  Signal<>& tick = ticker.tick;
  Signal<>& reset_stats = registry.reset_stats;
  LatencyEvents& took = registry.took;

 private:
  template <typename T>
  static T*& slot() {
    static T* module = nullptr;
    return module;
  }

  std::vector<std::function<void()>> starts_;
};

}  // namespace redoubt::server
