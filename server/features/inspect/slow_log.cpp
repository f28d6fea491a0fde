#include "server/features/inspect/slow_log.h"

#include <algorithm>

#include "common/config/settings.h"
#include "server/engine/call.h"
#include "server/engine/client.h"
#include "server/engine/registry.h"
#include "server/features/inspect/redaction.h"

namespace redoubt::server {
namespace {

constexpr std::size_t kMostWords = 32;
constexpr std::size_t kLongestWord = 128;

std::vector<std::string> abridged(Argv argv) {
  std::vector<std::string> words;
  for (const std::string_view word : argv.first(argv.size() > kMostWords ? kMostWords - 1 : argv.size())) {
    words.emplace_back(word.substr(0, kLongestWord));
    if (word.size() > kLongestWord) words.back() += fmt::format("... ({} more bytes)", word.size() - kLongestWord);
  }
  if (words.size() < argv.size()) words.push_back(fmt::format("... ({} more arguments)", argv.size() - words.size()));
  return words;
}

Status get(Call& call) {
  if (call.argv.size() > 3) return bad_subcommand(call.argv);
  const auto& entries = call.owner<SlowLog>().entries;
  const std::int64_t asked =
      call.args.done() ? 10 : TRY(call.args.integer_in(-1, INT64_MAX, "count should be greater than or equal to -1"));
  const std::size_t count = std::min(static_cast<std::size_t>(asked), entries.size());
  call.reply.array(count);
  for (std::size_t i = 0; i < count; ++i) {
    const SlowLog::Entry& entry = entries[i];
    call.reply.array(6);
    for (const std::int64_t number : {entry.id, entry.at.count(), entry.duration.count()}) call.reply.integer(number);
    call.reply.bulks(entry.words);
    call.reply.bulk(entry.address);
    call.reply.bulk(entry.client_name);
  }
  return {};
}

Status length(Call& call) {
  call.reply.integer(std::ssize(call.owner<SlowLog>().entries));
  return {};
}

Status slowlog_reset(Call& call) {
  call.owner<SlowLog>().entries.clear();
  call.reply.ok();
  return {};
}

constexpr Flag kSlowLogFlags = Flag::kAdmin | Flag::kLoading | Flag::kStale;

constexpr Command kSlowLogCommands[] = {
    {.name = "slowlog|get",
     .arity = at_least(2),
     .flags = kSlowLogFlags,
     .handler = get,
     .syntax = "[count]",
     .summary = "Shows the latest slow commands."},
    {.name = "slowlog|len",
     .arity = exactly(2),
     .flags = kSlowLogFlags,
     .handler = length,
     .summary = "Counts the slow log's entries."},
    {.name = "slowlog|reset",
     .arity = exactly(2),
     .flags = kSlowLogFlags,
     .handler = slowlog_reset,
     .summary = "Empties the slow log."},
};

}  // namespace

SlowLog::SlowLog(Registry& registry, const Clock& clock, Dispatcher& dispatcher, const Redaction& redaction)
    : clock_(clock), dispatcher_(dispatcher), redaction_(redaction) {
  registry.commands.add("server", kSlowLogCommands, this);
  registry.settings.add({.name = "slowlog-log-slower-than",
                         .value = config::integer(threshold_micros_, -1, INT64_MAX),
                         .help = "Commands that take this many microseconds go in the slow log; -1 means none do.",
                         .on_change = [this]() -> Status {
                           start();
                           return {};
                         }});
  registry.settings.add({.name = "slowlog-max-len",
                         .value = config::integer(max_entries_, 0, INT64_MAX),
                         .help = "How many entries the slow log keeps."});
  dispatcher.ran.connect([this](const Dispatcher::Ran& ran) { add(ran); });
}

void SlowLog::start() {
  // The latency monitor counts in milliseconds, so it needs to hear of nothing shorter than one.
  dispatcher_.slow = std::min<Micros>(Millis(1), threshold_micros_ < 0 ? Micros::max() : Micros(threshold_micros_));
}

void SlowLog::add(const Dispatcher::Ran& ran) {
  const auto duration = std::chrono::floor<Micros>(ran.duration);
  if (threshold_micros_ < 0 || duration.count() < threshold_micros_ || ran.command.has(Flag::kSkipSlowlog) ||
      ran.client.blocked_on_keys)
    return;
  const Client& client = ran.client.origin == Origin::kScript ? *dispatcher_.running_client() : ran.client;
  entries.push_front({next_id_++, std::chrono::floor<Seconds>(clock_.wall().time_since_epoch()), duration,
                      abridged(redaction_.apply(ran.command, ran.argv)), to_string(client.remote), client.name});
  while (std::ssize(entries) > max_entries_) entries.pop_back();
}

}  // namespace redoubt::server
