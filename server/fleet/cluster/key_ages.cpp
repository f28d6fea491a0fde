#include "server/fleet/cluster/key_ages.h"

#include "common/base/text.h"
#include "common/resp/value.h"
#include "server/data/keyspace/access_clock.h"
#include "server/data/keyspace/key_table.h"

namespace redoubt::server {
namespace {

constexpr std::string_view kIdleTimes = "key-use:idle:";
constexpr std::string_view kFrequencies = "key-use:freq:";
constexpr std::int64_t kHighestFrequency = 255;

bool counts_uses(const AccessClock& clock) { return clock.mode == AccessClock::Mode::kFrequency; }
std::string_view prefix_for(const AccessClock& clock) { return counts_uses(clock) ? kFrequencies : kIdleTimes; }

}  // namespace

void KeyAges::note(const Record& record) {
  words_.emplace_back(record.name());
  words_.push_back(std::to_string(counts_uses(clock_) ? clock_.frequency(record) : clock_.idle_time(record).count()));
}

std::string KeyAges::take() {
  const std::vector<std::string> words = std::exchange(words_, {});
  return std::string(prefix_for(clock_)) +
         resp::encode_request(std::vector<std::string_view>(words.begin(), words.end()));
}

bool KeyAges::is_encoded_in(std::string_view argument) {
  return argument.starts_with(kIdleTimes) || argument.starts_with(kFrequencies);
}

void KeyAges::apply(std::string_view argument, const KeyTable& table, const AccessClock& clock) {
  if (!argument.starts_with(prefix_for(clock))) return;
  argument.remove_prefix(prefix_for(clock).size());
  const Result<std::optional<resp::Value>> list = resp::take_value(argument);
  if (!list || !*list) return;
  const std::vector<resp::Value>& words = (*list)->items;
  for (std::size_t i = 0; i + 1 < words.size(); i += 2) {
    Record* record = table.find(Key(words[i].text));
    const std::int64_t figure = parse_integer(words[i + 1].text).value_or(-1);
    if (record == nullptr || figure < 0) continue;
    counts_uses(clock) ? clock.set_frequency(*record, static_cast<unsigned>(std::min(figure, kHighestFrequency)))
                       : clock.set_idle_time(*record, Seconds(figure));
  }
}

}  // namespace redoubt::server
