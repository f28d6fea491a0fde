// The node as a process: its directory, log, pid file and the tick that drives background work.
#pragma once

#include <string>

#include "common/base/log.h"
#include "common/net/event_loop.h"
#include "server/engine/server.h"

namespace redoubt::server {

class Process final : public Module {
 public:
  explicit Process(Server& server);
  void start() override;

 private:
  void add_settings();
  void start_ticking();

  Server& server_;
  net::Timer ticker_;
  std::string log_file_;
  std::string pid_file_;
  log::Verbosity log_level_ = log::Verbosity::kNotice;
};

}  // namespace redoubt::server
