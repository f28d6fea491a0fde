// Reads and writes a record's 20 access bits. Under LRU they hold the second of its last use, and wrap after 12 days.
// Under LFU they hold a logarithmic count of uses (8 bits) and the minute it last decayed (12 bits).
// Zero, which a freshly loaded record has, means the moment the node started.
#pragma once

#include <cstdint>

#include "server/data/keyspace/record.h"

namespace redoubt::server {

class AccessClock {
 public:
  enum class Mode { kLastUse, kLastChange, kFrequency };

  Mode mode = Mode::kLastUse;
  std::int64_t log_factor = 10;
  std::int64_t decay_minutes = 1;

  void set_uptime(Seconds uptime) { seconds_ = static_cast<std::uint32_t>(uptime.count()); }

  void on_create(Record& record) const;
  void on_use(Record& record, bool changing) const {
    if (mode == Mode::kFrequency) return count_use(record);
    // Writing only when it differs keeps reads from dirtying pages that a forked child shares.
    if ((changing || mode == Mode::kLastUse) && record.access() != (seconds_ & kMask)) record.set_access(seconds_);
  }

  Seconds idle_time(const Record& record) const { return Seconds((seconds_ - record.access()) & kMask); }
  void set_idle_time(Record& record, Seconds idle) const;
  unsigned frequency(const Record& record) const;
  void set_frequency(Record& record, unsigned frequency) const;

 private:
  static constexpr std::uint32_t kMask = (1U << Record::kAccessBits) - 1;

  void count_use(Record& record) const;

  std::uint32_t seconds_ = 0;
};

}  // namespace redoubt::server
