// The storage node: the services that subsystems share, and the subsystems themselves, as Modules.
// Everything here belongs to the command thread.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "common/base/check.h"
#include "common/base/time.h"
#include "server/engine/signal.h"

namespace redoubt::config {
class Settings;
}
namespace redoubt::net {
class EventLoop;
}

namespace redoubt::server {

class Clients;
class CommandTable;
class Databases;
class Db;
class Dispatcher;
class Effects;
class Info;
class OutputHold;
struct Command;
struct KeyspaceContext;

// A subsystem. Its constructor takes the Server and registers commands, settings, INFO fields, gates and listeners.
// Settings have their values, and all other modules exist, by start(), which may throw StartupError.
class Module {
 public:
  virtual ~Module() = default;
  virtual void start() {}
};

struct ServerOptions {
  std::int64_t port = 6379;
  std::string dir = ".";  // The working directory, once the node has started.
  std::int64_t databases = 16;
  std::int64_t max_bulk_bytes = 512LL * 1024 * 1024;
  std::int64_t hz = 10;
  std::string config_file;  // An absolute path, or empty.
};

class Server {
 public:
  Server();
  ~Server();

  // Starts the modules in the order they were added.
  void start();

  template <typename T>
  T& add() {
    auto made = std::make_unique<T>(*this);
    T& module = *made;
    keep(kind_of<T>(), std::move(made));
    return module;
  }
  template <typename T>
  T& get() {
    REDOUBT_CHECK(kind_of<T>() < by_kind_.size() && by_kind_[kind_of<T>()] != nullptr);
    return static_cast<T&>(*by_kind_[kind_of<T>()]);
  }
  // `group` is as COMMAND DOCS names it.
  void add_commands(std::string_view group, std::span<const Command> commands);

  net::EventLoop& loop() { return *loop_; }
  config::Settings& settings() { return *settings_; }
  CommandTable& commands() { return *commands_; }
  KeyspaceContext& keyspace() { return *keyspace_; }
  Databases& databases() { return *databases_; }
  Db& db(int index);
  Clients& clients() { return *clients_; }
  Dispatcher& dispatcher() { return *dispatcher_; }
  Effects& effects() { return *effects_; }
  OutputHold& output_hold() { return *output_hold_; }
  Info& info() { return *info_; }

  const std::string& run_id() const { return run_id_; }  // 40 hex digits, new at each start.
  Seconds uptime() const;

  ServerOptions options;
  bool cluster_mode = false;  // For INFO and HELLO.
  bool slots_spread = false;  // The cluster has other owners too, so only database 0 may be used.

  Signal<> tick;         // `hz` times a second, but never during a command. Keep each step short.
  Signal<> reset_stats;  // CONFIG RESETSTAT.
  // Something took this long, for LATENCY: "fork", "expire-cycle".
  Signal<std::string_view, Micros> took;

 private:
  static std::size_t next_kind();
  template <typename T>
  static std::size_t kind_of() {
    static const std::size_t kind = next_kind();
    return kind;
  }
  void keep(std::size_t kind, std::unique_ptr<Module> module);

  std::string run_id_;
  Instant started_;
  std::unique_ptr<net::EventLoop> loop_;
  std::unique_ptr<config::Settings> settings_;
  std::unique_ptr<CommandTable> commands_;
  std::unique_ptr<Info> info_;
  std::unique_ptr<KeyspaceContext> keyspace_;
  std::unique_ptr<Databases> databases_;
  std::unique_ptr<Effects> effects_;
  std::unique_ptr<OutputHold> output_hold_;
  std::unique_ptr<Dispatcher> dispatcher_;
  std::unique_ptr<Clients> clients_;
  std::vector<std::unique_ptr<Module>> modules_;
  std::vector<Module*> by_kind_;
};

}  // namespace redoubt::server
