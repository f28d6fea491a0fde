#include "server/data/keyspace/access_clock.h"

#include <algorithm>

#include "server/data/keyspace/hash.h"

namespace redoubt::server {
namespace {

constexpr unsigned kFirstCount = 5;  // Gives a new key time to be used before it is the best to evict.
constexpr unsigned kHighestCount = 255;
constexpr unsigned kMinuteMask = 0xfff;

}  // namespace

void AccessClock::on_create(Record& record) const {
  mode == Mode::kFrequency ? set_frequency(record, kFirstCount) : record.set_access(seconds_);
}

void AccessClock::set_idle_time(Record& record, Seconds idle) const {
  record.set_access(seconds_ - static_cast<std::uint32_t>(std::min<std::int64_t>(idle.count(), kMask / 2)));
}

unsigned AccessClock::frequency(const Record& record) const {
  const unsigned count = record.access() & kHighestCount;
  const unsigned minutes = (seconds_ / 60 - (record.access() >> 8)) & kMinuteMask;
  return decay_minutes == 0 ? count : count - std::min<unsigned>(count, minutes / decay_minutes);
}

void AccessClock::set_frequency(Record& record, unsigned frequency) const {
  record.set_access((seconds_ / 60) << 8 | frequency);
}

void AccessClock::count_use(Record& record) const {
  unsigned count = frequency(record);
  const std::uint64_t odds = std::uint64_t{count - std::min(count, kFirstCount)} * log_factor + 1;
  if (count < kHighestCount && sampler().below(odds) == 0) ++count;
  set_frequency(record, count);
}

}  // namespace redoubt::server
