// A whole storage node, on a real machine or a simulated one.
#pragma once

#include <functional>

#include "common/config/command_line.h"
#include "common/net/machine.h"

namespace redoubt::server {

class Clients;
class Databases;
class Membership;
class MemoryGauge;
class Persistence;
class Replication;
class Sessions;
class Shutdown;
class StatusReport;
struct NodeFacts;
struct Registry;

// Runs redoubt-server, until it ends the process.
int run_node(int argc, char** argv);

// Its modules last until the process ends, which `end_process` brings about: freeing every key would only delay a
// restart.
class Node {
  struct Modules;
  Modules& modules_;

 public:
  Node(const net::Machine& machine, MemoryGauge& memory, std::function<void()> end_process);

  // In this order, once the settings have been applied. Each may throw StartupError, and so may the loop's first turn,
  // which loads the stored data.
  void listen(const config::Loaded& settings);
  void start();

  Registry& registry;
  NodeFacts& facts;
  Databases& databases;
  Clients& clients;
  Shutdown& shutdown;
  Persistence& persistence;
  Replication& replication;
  Membership& membership;
  StatusReport& status;
  Sessions& sessions;

 private:
  friend int run_node(int argc, char** argv);
  Status replay(std::string_view database_count);  // In place of listen() and start().
};

}  // namespace redoubt::server
