#include "server/features/inspect/hot_keys.h"

#include <sys/resource.h>

#include <set>

#include "server/engine/client.h"
#include "server/engine/info.h"
#include "server/engine/registry.h"
#include "server/features/inspect/top_keys.h"

namespace redoubt::server {
namespace {

struct Clocks {
  static Clocks read(const Clock& clock) {
    rusage usage{};
    ::getrusage(RUSAGE_SELF, &usage);
    const auto millis = [](timeval spent) { return spent.tv_sec * 1000 + spent.tv_usec / 1000; };
    return {count_of(clock.wall()), millis(usage.ru_utime), millis(usage.ru_stime)};
  }

  std::int64_t wall;
  std::int64_t user;
  std::int64_t system;
};

struct Load {
  void add(std::chrono::nanoseconds duration, std::size_t traffic) {
    time += duration;
    bytes += static_cast<std::int64_t>(traffic);
  }
  std::int64_t micros() const { return time.count() / 1000; }

  std::chrono::nanoseconds time{0};
  std::int64_t bytes = 0;
};

std::size_t request_bytes(Argv argv) {
  std::size_t bytes = 3 + IntegerText(std::ssize(argv)).view().size();
  for (const std::string_view word : argv) bytes += 5 + IntegerText(std::ssize(word)).view().size() + word.size();
  return bytes;
}

void reply_top(resp::Writer& reply, const TopKeys& keys, std::size_t count, std::uint64_t unit) {
  const auto heaviest = keys.heaviest(count);
  reply.array(2 * heaviest.size());
  for (const auto& [name, weight] : heaviest) reply.field(name).integer(static_cast<std::int64_t>(weight / unit));
}

void reply_slots(resp::Writer& reply, const std::set<std::int64_t>& slots) {
  std::vector<std::pair<std::int64_t, std::int64_t>> ranges;
  for (const std::int64_t slot : slots) {
    if (ranges.empty() || ranges.back().second + 1 != slot) ranges.emplace_back(slot, slot);
    ranges.back().second = slot;
  }
  if (ranges.empty()) ranges.emplace_back(0, kSlotCount - 1);
  reply.array(ranges.size());
  for (const auto& [first, last] : ranges) {
    reply.array(first == last ? 1 : 2);
    reply.integer(first);
    if (first != last) reply.integer(last);
  }
}

Status start_command(Call& call) { return call.owner<HotKeys>().begin(call); }

Status stop_command(Call& call) {
  call.owner<HotKeys>().stop() ? call.reply.ok() : call.reply.null();
  return {};
}

Status get_command(Call& call) {
  call.owner<HotKeys>().report(call.reply);
  return {};
}

Status reset_command(Call& call) {
  TRY(call.owner<HotKeys>().reset());
  call.reply.ok();
  return {};
}

constexpr Flag kFlags = Flag::kAdmin | Flag::kNoScript;

constexpr Command kHotKeysCommands[] = {
    {.name = "hotkeys|start",
     .arity = at_least(2),
     .flags = kFlags,
     .handler = start_command,
     .syntax = "METRICS count [CPU] [NET] [COUNT k] [DURATION seconds] [SAMPLE ratio] [SLOTS count slot [slot ...]]",
     .summary = "Begins measuring which keys are busiest."},
    {.name = "hotkeys|stop",
     .arity = exactly(2),
     .flags = kFlags,
     .handler = stop_command,
     .summary = "Ends the measuring, and keeps its result."},
    {.name = "hotkeys|get",
     .arity = exactly(2),
     .flags = kFlags,
     .handler = get_command,
     .summary = "Reports the busiest keys."},
    {.name = "hotkeys|reset",
     .arity = exactly(2),
     .flags = kFlags,
     .handler = reset_command,
     .summary = "Drops the result."},
};

}  // namespace

struct HotKeys::Session {
  Status read_metrics(Args& args);
  Status read_slots(Call& call);

  bool by_time = false;
  bool by_traffic = false;
  std::int64_t count = 10;
  std::int64_t sample_ratio = 1;
  std::set<std::int64_t> slots;  // Empty means all.
  Clocks started{};
  std::optional<Clocks> stopped;
  Load all;
  Load selected;
  Load sampled;
  TopKeys nanos;
  TopKeys bytes;
};

Status HotKeys::Session::read_metrics(Args& args) {
  if (args.remaining() % 2 != 0 && args.remaining() < 3) return wrong_arity("hotkeys|start");
  if (!args.accept("metrics", 2)) return error("ERR METRICS parameter is required");
  const auto metrics = static_cast<std::size_t>(TRY(args.integer_in(1, 2, "METRICS count must be > 0 and <= 2")));
  if (metrics > args.remaining()) return error("ERR METRICS count does not match number of metric types provided");
  for (const std::string_view name : args.take(metrics)) {
    bool* const metric = equals_ignore_case(name, "cpu")   ? &by_time
                         : equals_ignore_case(name, "net") ? &by_traffic
                                                           : nullptr;
    if (metric == nullptr) return error("ERR METRICS no valid metrics passed. Supported: CPU|NET");
    if (std::exchange(*metric, true)) return error("ERR METRICS {} defined more than once!", to_upper(name));
  }
  return {};
}

Status HotKeys::Session::read_slots(Call& call) {
  if (!call.facts().cluster_mode) return error("ERR SLOTS parameter cannot be used in non-cluster mode");
  if (!slots.empty()) return error("ERR SLOTS parameter already specified");
  const std::int64_t wanted = TRY(call.args.integer_in(1, kSlotCount, "SLOTS count must be between 1 and 16384"));
  if (static_cast<std::size_t>(wanted) > call.args.remaining()) return error("ERR not enough slot numbers provided");
  for (std::int64_t i = 0; i < wanted; ++i) {
    if (!slots.insert(TRY(call.args.integer_in(0, kSlotCount - 1, "Invalid or out of range slot"))).second)
      return error("ERR duplicate slot number");
  }
  return {};
}

HotKeys::HotKeys(Registry& registry, net::Scheduler& scheduler, Dispatcher& dispatcher)
    : clock_(scheduler), dispatcher_(dispatcher), timer_(scheduler) {
  registry.commands.add("server", kHotKeysCommands, this);
  dispatcher.ran.connect([this](const Dispatcher::Ran& ran) {
    if (active()) observe(ran);
  });
  registry.info.add("Hotkeys", [this](InfoWriter& info) { info.field("hotkeys-tracking-active", active()); });
}

HotKeys::~HotKeys() = default;

bool HotKeys::active() const { return session_ && !session_->stopped; }

Status HotKeys::begin(Call& call) {
  if (active()) return error("ERR hotkey tracking session already in progress");
  auto session = std::make_unique<Session>();
  Args& args = call.args;
  TRY(session->read_metrics(args));
  std::optional<Seconds> duration;
  while (!args.done()) {
    if (args.accept("count", 1)) {
      session->count = TRY(args.integer_in(1, 64, "COUNT must be between 1 and 64"));
    } else if (args.accept("duration", 1)) {
      duration = Seconds(TRY(args.integer_in(1, 1'000'000, "DURATION must be between 1 and 1000000")));
    } else if (args.accept("sample", 1)) {
      session->sample_ratio = TRY(args.integer_in(1, INT32_MAX, "SAMPLE ratio must be positive"));
    } else if (args.accept("slots", 1)) {
      TRY(session->read_slots(call));
    } else {
      return syntax_error();
    }
  }
  session->started = Clocks::read(clock_);
  session_ = std::move(session);
  ++dispatcher_.observers;
  if (duration) timer_.after(*duration, [this] { stop(); });
  call.reply.ok();
  return {};
}

bool HotKeys::stop() {
  if (!active()) return false;
  timer_.cancel();
  session_->stopped = Clocks::read(clock_);
  --dispatcher_.observers;
  return true;
}

Status HotKeys::reset() {
  if (active()) return error("ERR hotkey tracking session in progress, stop tracking first");
  session_.reset();
  return {};
}

void HotKeys::observe(const Dispatcher::Ran& ran) {
  // A transaction or a script is measured through the commands in it.
  if (ran.command.name == "exec" || has_any(ran.command.acl, Acl::kScripting)) return;
  Session& session = *session_;
  const std::size_t traffic = request_bytes(ran.argv) + ran.reply_bytes;
  session.all.add(ran.duration, traffic);
  std::vector<std::string_view> keys;
  ran.command.for_each_key(ran.argv, [&](const KeyUse& key) { keys.push_back(key.name); });
  if (keys.empty() ||
      (!session.slots.empty() && !session.slots.contains(static_cast<std::int64_t>(slot_of(keys.front())))))
    return;
  session.selected.add(ran.duration, traffic);
  if (sampler().below(session.sample_ratio) != 0) return;
  session.sampled.add(ran.duration, traffic);
  for (const std::string_view key : keys) {
    if (session.by_time) session.nanos.add(key, ran.duration.count() / keys.size());
    if (session.by_traffic) session.bytes.add(key, traffic / keys.size());
  }
}

void HotKeys::report(resp::Writer& reply) const {
  if (!session_) return reply.null();
  const Session& session = *session_;
  const Clocks end = session.stopped.value_or(Clocks::read(clock_));
  const bool selects = !session.slots.empty();
  const bool samples = selects && session.sample_ratio > 1;
  const std::tuple<bool, std::string_view, std::int64_t> totals[] = {
      {samples, "sampled-commands-selected-slots-us", session.sampled.micros()},
      {selects, "all-commands-selected-slots-us", session.selected.micros()},
      {true, "all-commands-all-slots-us", session.all.micros()},
      {samples, "net-bytes-sampled-commands-selected-slots", session.sampled.bytes},
      {selects, "net-bytes-all-commands-selected-slots", session.selected.bytes},
      {true, "net-bytes-all-commands-all-slots", session.all.bytes},
      {true, "collection-start-time-unix-ms", session.started.wall},
      {true, "collection-duration-ms", end.wall - session.started.wall},
      {session.by_time, "total-cpu-time-user-ms", end.user - session.started.user},
      {session.by_time, "total-cpu-time-sys-ms", end.system - session.started.system},
      {session.by_traffic, "total-net-bytes", session.sampled.bytes}};
  reply.array(1);
  const resp::Writer::Mark mark = reply.mark();
  std::size_t fields = 3 + (session.by_time ? 1 : 0) + (session.by_traffic ? 1 : 0);
  reply.field("tracking-active").integer(active() ? 1 : 0);
  reply.field("sample-ratio").integer(session.sample_ratio);
  reply_slots(reply.field("selected-slots"), session.slots);
  for (const auto& [shown, name, value] : totals) {
    if (shown) reply.field(name).integer(value);
    fields += shown ? 1 : 0;
  }
  if (session.by_time) reply_top(reply.field("by-cpu-time-us"), session.nanos, session.count, 1000);
  if (session.by_traffic) reply_top(reply.field("by-net-bytes"), session.bytes, session.count, 1);
  reply.map_at(mark, fields);
}

}  // namespace redoubt::server
