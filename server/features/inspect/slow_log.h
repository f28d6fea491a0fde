// SLOWLOG: the latest commands that took long.
#pragma once

#include <deque>
#include <string>
#include <vector>

#include "server/engine/dispatcher.h"

namespace redoubt::server {

class Redaction;

class SlowLog {
 public:
  struct Entry {
    std::int64_t id;
    Seconds at;
    Micros duration;
    std::vector<std::string> words;
    std::string address;
    std::string client_name;
  };

  SlowLog(Registry& registry, const Clock& clock, Dispatcher& dispatcher, const Redaction& redaction);
  void start();

  std::deque<Entry> entries;  // The newest first.

 private:
  void add(const Dispatcher::Ran& ran);

  const Clock& clock_;
  Dispatcher& dispatcher_;
  const Redaction& redaction_;
  std::int64_t threshold_micros_ = 10'000;
  std::int64_t max_entries_ = 128;
  std::int64_t next_id_ = 0;
};

}  // namespace redoubt::server
