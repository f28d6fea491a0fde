// Runs notification and reconfiguration scripts, with an argument list and never through a shell.
// As in stock Sentinel, one that exits with 1 or is killed is tried again later, up to ten times in all.
#pragma once

#include <list>

#include "common/net/event_loop.h"
#include "sentinel/clients/pending_script.h"

namespace redoubt::sentinel {

class ScriptRunner {
 public:
  using OnEvent = std::function<void(std::string_view channel, const std::string& payload)>;

  // `first_retry_delay` doubles with each attempt.
  ScriptRunner(net::EventLoop& loop, Millis longest_run, Millis first_retry_delay, OnEvent on_event)
      : clock_(loop),
        longest_run_(longest_run),
        first_retry_delay_(first_retry_delay),
        on_event_(std::move(on_event)),
        timer_(loop) {}

  void run(std::vector<std::string> arguments);
  std::vector<PendingScript> pending() const { return {scripts_.begin(), scripts_.end()}; }

 private:
  void tend();
  bool start(PendingScript& script);
  bool is_over(PendingScript& script);

  const Clock& clock_;
  Millis longest_run_;
  Millis first_retry_delay_;
  OnEvent on_event_;
  net::Timer timer_;
  std::list<PendingScript> scripts_;
};

}  // namespace redoubt::sentinel
