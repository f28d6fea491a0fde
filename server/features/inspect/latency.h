// LATENCY: the history of stalls by cause, and the spread of each command's duration.
#pragma once

#include <deque>
#include <map>
#include <string>
#include <vector>

#include "server/engine/server.h"

namespace redoubt::server {

class Latency final : public Module {
 public:
  struct Sample {
    Seconds at;
    Millis worst;  // Within that second.
  };
  struct History {
    std::deque<Sample> samples;
    Millis worst_ever{0};
  };

  explicit Latency(Server& server);

  bool monitoring() const { return threshold_millis_ > 0; }
  bool tracking() const { return tracking_; }

  std::map<std::string, History, std::less<>> events;

 private:
  void add(std::string_view event, Micros duration);

  std::int64_t threshold_millis_ = 0;
  bool tracking_ = true;
  std::vector<double> percentiles_ = {50, 99, 99.9};
};

}  // namespace redoubt::server
