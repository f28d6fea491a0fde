// The node as a process: its working directory, log, pid file and signals.
#pragma once

#include <string>

#include "common/base/log.h"
#include "common/os/asio_loop.h"

namespace redoubt::server {

class Shutdown;
struct NodeFacts;
struct Registry;

class Process {
 public:
  Process(Registry& registry, NodeFacts& facts, os::AsioLoop& loop, Shutdown& shutdown);
  void start();

 private:
  NodeFacts& facts_;
  os::AsioLoop& loop_;
  Shutdown& shutdown_;
  std::string log_file_;
  std::string pid_file_;
  log::Verbosity log_level_ = log::Verbosity::kNotice;
};

}  // namespace redoubt::server
