// The node as a process: its directory, log, pid file and the tick that drives background work.
#pragma once

#include <string>

#include "common/net/event_loop.h"
#include "server/core/server.h"

namespace redoubt::server {

class Process final : public Module {
 public:
  explicit Process(Server& server);
  void start() override;

 private:
  enum class LogLevel { kDebug, kVerbose, kNotice, kWarning, kNothing };

  void add_settings();
  void apply_log_level() const;
  void start_ticking();

  Server& server_;
  net::Timer ticker_;
  std::string log_file_;
  std::string pid_file_;
  LogLevel log_level_ = LogLevel::kNotice;
};

}  // namespace redoubt::server
