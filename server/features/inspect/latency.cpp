#include "server/features/inspect/latency.h"

#include <algorithm>

#include "common/config/settings.h"
#include "server/engine/call.h"
#include "server/engine/command_table.h"
#include "server/engine/dispatcher.h"
#include "server/engine/info.h"
#include "server/engine/registry.h"

namespace redoubt::server {
namespace {

constexpr std::size_t kMostSamples = 160;

Status latest(Call& call) {
  const auto& events = call.owner<Latency>().events;
  call.reply.array(events.size());
  for (const auto& [name, history] : events) {
    call.reply.array(4);
    call.reply.field(name).integer(history.samples.back().at.count());
    call.reply.integer(history.samples.back().worst.count());
    call.reply.integer(history.worst_ever.count());
  }
  return {};
}

Status history(Call& call) {
  const auto& events = call.owner<Latency>().events;
  const auto found = events.find(call.args.next());
  const auto samples = found == events.end() ? std::deque<Latency::Sample>() : found->second.samples;
  call.reply.array(samples.size());
  for (const Latency::Sample& sample : samples) {
    call.reply.array(2);
    call.reply.integer(sample.at.count());
    call.reply.integer(sample.worst.count());
  }
  return {};
}

Status reset(Call& call) {
  const Argv names = call.args.rest();
  call.reply.integer(static_cast<std::int64_t>(std::erase_if(call.owner<Latency>().events, [&](const auto& event) {
    return names.empty() || std::ranges::find(names, event.first) != names.end();
  })));
  return {};
}

Status graph(Call& call) {
  constexpr std::int64_t kWidth = 50;
  const auto& events = call.owner<Latency>().events;
  const auto found = events.find(call.args.next());
  if (found == events.end()) return error("ERR No samples available for event '{}'", call.argv[2]);
  const auto& [samples, worst_ever] = found->second;
  const Seconds now = call.owner<Latency>().unix_seconds();
  std::string text = fmt::format("{}: at worst {} ms\n", found->first, worst_ever.count());
  for (const Latency::Sample& sample : samples) {
    text += fmt::format("{:>6} s ago {:>6} ms {}\n", (now - sample.at).count(), sample.worst.count(),
                        std::string(kWidth * sample.worst / worst_ever, '#'));
  }
  call.reply.verbatim(text);
  return {};
}

Status doctor(Call& call) {
  const Latency& latency = call.owner<Latency>();
  std::string text;
  for (const auto& [name, history] : latency.events) {
    Millis total{0};
    for (const Latency::Sample& sample : history.samples) total += sample.worst;
    text += fmt::format("{}: {} stalls, {} ms on average and {} ms at worst.{}\n", name, history.samples.size(),
                        total.count() / std::ssize(history.samples), history.worst_ever.count(),
                        name.ends_with("command") ? " SLOWLOG GET shows which commands." : "");
  }
  if (text.empty())
    text = latency.monitoring() ? "No stall has been seen.\n"
                                : "Stalls are not recorded: set latency-monitor-threshold.\n";
  call.reply.verbatim(text);
  return {};
}

Status histogram(Call& call) {
  const Argv names = call.args.rest();
  resp::Writer& reply = call.reply;
  const resp::Writer::Mark mark = reply.mark();
  std::size_t listed = 0;
  for (const CommandTable::Entry& entry : call.owner<Latency>().commands().entries()) {
    const std::string_view name = entry.command.name;
    const bool wanted =
        names.empty() || std::ranges::any_of(names, [&](std::string_view asked) {
          return equals_ignore_case(asked, name) || equals_ignore_case(asked, name.substr(0, name.find('|')));
        });
    if (!wanted || entry.stats.calls == 0 || !call.owner<Latency>().tracking()) continue;
    ++listed;
    const auto& buckets = entry.stats.histogram;
    reply.field(name).map(2);
    reply.field("calls").integer(static_cast<std::int64_t>(entry.stats.calls));
    reply.field("histogram_usec").map(buckets.size() - std::ranges::count(buckets, 0));
    std::uint64_t so_far = 0;
    for (std::size_t bucket = 0; bucket < buckets.size(); ++bucket) {
      if (buckets[bucket] == 0) continue;
      reply.integer(std::int64_t{1} << bucket);
      reply.integer(static_cast<std::int64_t>(so_far += buckets[bucket]));
    }
  }
  reply.map_at(mark, listed);
  return {};
}

// The upper bound of the bucket that holds it.
std::uint64_t percentile_micros(const CommandStats& stats, double percentile) {
  std::size_t bucket = 0;
  for (std::uint64_t so_far = stats.histogram[0];
       static_cast<double>(so_far) < static_cast<double>(stats.calls) * percentile / 100 &&
       bucket + 1 < CommandStats::kBuckets;) {
    so_far += stats.histogram[++bucket];
  }
  return std::uint64_t{1} << bucket;
}

config::Binding percentile_list(std::vector<double>& percentiles) {
  const auto get = [&percentiles] {
    std::vector<std::string> words(percentiles.size());
    std::ranges::transform(percentiles, words.begin(), format_double);
    return config::join_words(words);
  };
  const auto set = [&percentiles](std::string_view text) -> Status {
    std::vector<double> read;
    for (const std::string& word : split_words(text).value_or(std::vector<std::string>(1))) {
      read.push_back(parse_double(word).value_or(-1));
      if (read.back() < 0 || read.back() > 100)
        return error("latency-tracking-info-percentiles parameters should sit between [0.0,100.0]");
    }
    percentiles = std::move(read);
    return {};
  };
  return {.get = get, .set = set, .many_words = true};
}

constexpr Flag kLatencyFlags = Flag::kAdmin | Flag::kNoScript | Flag::kLoading | Flag::kStale;

constexpr Command kLatencyCommands[] = {
    {.name = "latency|latest",
     .arity = exactly(2),
     .flags = kLatencyFlags,
     .handler = latest,
     .summary = "Gives the latest stall of each cause."},
    {.name = "latency|history",
     .arity = exactly(3),
     .flags = kLatencyFlags,
     .handler = history,
     .syntax = "event",
     .summary = "Gives the stalls of one cause."},
    {.name = "latency|graph",
     .arity = exactly(3),
     .flags = kLatencyFlags,
     .handler = graph,
     .syntax = "event",
     .summary = "Draws the stalls of one cause."},
    {.name = "latency|doctor",
     .arity = exactly(2),
     .flags = kLatencyFlags,
     .handler = doctor,
     .summary = "Sums up the stalls in words."},
    {.name = "latency|reset",
     .arity = at_least(2),
     .flags = kLatencyFlags,
     .handler = reset,
     .syntax = "[event [event ...]]",
     .summary = "Forgets stalls."},
    {.name = "latency|histogram",
     .arity = at_least(2),
     .flags = kLatencyFlags,
     .handler = histogram,
     .syntax = "[command [command ...]]",
     .summary = "Gives the spread of commands' durations."},
};

}  // namespace

Latency::Latency(Registry& registry, const Clock& clock, Dispatcher& dispatcher)
    : clock_(clock), commands_(registry.commands) {
  registry.commands.add("server", kLatencyCommands, this);
  config::Settings& settings = registry.settings;
  settings.add({.name = "latency-monitor-threshold",
                .value = config::integer(threshold_millis_, 0, INT64_MAX),
                .help = "LATENCY records stalls of at least this many milliseconds; 0 means none."});
  settings.add({.name = "latency-tracking",
                .value = config::boolean(tracking_),
                .help = "Report the spread of each command's duration."});
  settings.add({.name = "latency-tracking-info-percentiles",
                .value = percentile_list(percentiles_),
                .help = "The percentiles that INFO LATENCYSTATS reports."});
  registry.took.connect([this](std::string_view event, Micros duration) { add(event, duration); });
  dispatcher.ran.connect([this](const Dispatcher::Ran& ran) {
    add(ran.command.has(Flag::kFast) ? "fast-command" : "command", std::chrono::floor<Micros>(ran.duration));
  });
  registry.info.add("Latencystats", [this](InfoWriter& info) {
    for (const CommandTable::Entry& entry : commands_.entries()) {
      if (entry.stats.calls == 0 || !tracking_ || percentiles_.empty()) continue;
      std::string values;
      for (const double percentile : percentiles_) {
        values += fmt::format("{}p{}={}.000", values.empty() ? "" : ",", format_double(percentile),
                              percentile_micros(entry.stats, percentile));
      }
      info.field(fmt::format("latency_percentiles_usec_{}", entry.command.name), values);
    }
  });
}

void Latency::add(std::string_view event, Micros duration) {
  const auto millis = std::chrono::floor<Millis>(duration);
  if (!monitoring() || millis.count() < threshold_millis_) return;
  History& history = events[std::string(event)];
  const Seconds now = unix_seconds();
  if (history.samples.empty() || history.samples.back().at != now) history.samples.push_back({now, millis});
  history.samples.back().worst = std::max(history.samples.back().worst, millis);
  history.worst_ever = std::max(history.worst_ever, millis);
  if (history.samples.size() > kMostSamples) history.samples.pop_front();
}

}  // namespace redoubt::server
