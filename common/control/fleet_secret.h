// The secret that Redoubt's programs prove to each other. While it is being replaced its file holds two, and two
// programs can link if they have one in common. The file is read again every second.
#pragma once

#include <functional>
#include <mutex>
#include <string>
#include <vector>

#include "common/base/result.h"
#include "common/net/event_loop.h"

namespace redoubt::control {

class FleetSecret {
 public:
  static constexpr std::size_t kMostValues = 2;

  struct Source {
    std::string path;                 // Empty for REDOUBT_FLEET_SECRET.
    std::vector<std::string> values;  // None if that is not set.
  };
  static Result<Source> read(const std::string& path);

  // Operators take the log's word that new values are in use, so a program with more to do first says when to log it.
  using OnChange = std::function<void(std::function<void()> in_use)>;

  FleetSecret(net::EventLoop& loop, Source source, OnChange on_change = {});

  std::vector<std::string> values() const;  // On any thread.

 private:
  void read_again();

  mutable std::mutex mutex_;
  Source source_;
  OnChange on_change_;
  std::string complaint_;
  net::Timer timer_;
};

}  // namespace redoubt::control
