// LATENCY: the history of stalls by cause, and the spread of each command's duration.
#pragma once

#include <deque>
#include <map>
#include <string>
#include <vector>

#include "common/base/clock.h"

namespace redoubt::server {

class CommandTable;
class Dispatcher;
struct Registry;

class Latency {
 public:
  struct Sample {
    Seconds at;
    Millis worst;  // Within that second.
  };
  struct History {
    std::deque<Sample> samples;
    Millis worst_ever{0};
  };

  Latency(Registry& registry, const Clock& clock, Dispatcher& dispatcher);

  bool monitoring() const { return threshold_millis_ > 0; }
  bool tracking() const { return tracking_; }
  const CommandTable& commands() const { return commands_; }
  Seconds unix_seconds() const { return std::chrono::floor<Seconds>(clock_.wall().time_since_epoch()); }

  std::map<std::string, History, std::less<>> events;

 private:
  void add(std::string_view event, Micros duration);

  const Clock& clock_;
  const CommandTable& commands_;
  std::int64_t threshold_millis_ = 0;
  bool tracking_ = true;
  std::vector<double> percentiles_ = {50, 99, 99.9};
};

}  // namespace redoubt::server
