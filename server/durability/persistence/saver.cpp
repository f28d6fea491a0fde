#include "server/durability/persistence/saver.h"

#include <algorithm>

#include "common/config/settings.h"
#include "server/data/keyspace/context.h"
#include "server/durability/persistence/draft_file.h"
#include "server/durability/persistence/live_data.h"
#include "server/engine/call.h"
#include "server/engine/client.h"
#include "server/engine/dispatcher.h"
#include "server/engine/info.h"
#include "server/engine/ticker.h"

namespace redoubt::server {
namespace {

Status check_not_saving(Call& call) {
  if (call.owner<Saver>().running()) return Error{"ERR Background save already in progress"};
  return {};
}

Status save(Call& call) {
  TRY(check_not_saving(call));
  if (const Status saved = call.owner<Saver>().save_now(); !saved) return error("ERR {}", saved.error().message);
  call.reply.ok();
  return {};
}

Status bgsave(Call& call) {
  const bool may_wait = call.args.accept("schedule");
  TRY(call.args.finish());
  TRY(check_not_saving(call));
  Saver& saver = call.owner<Saver>();
  const bool rewriting = saver.aof_is_rewriting();
  if (call.client.in_exec || (rewriting && may_wait)) {
    saver.schedule();
    call.reply.simple("Background saving scheduled");
    return {};
  }
  if (rewriting) {
    return Error{
        "ERR Another child process is active (AOF?): can't BGSAVE right now. Use BGSAVE SCHEDULE in order to schedule "
        "a BGSAVE whenever possible."};
  }
  if (const Status started = saver.start_saving(); !started) return error("ERR {}", started.error().message);
  call.reply.simple("Background saving started");
  return {};
}

Status lastsave(Call& call) {
  call.reply.integer(count_of(call.owner<Saver>().last_save()) / 1000);
  return {};
}

constexpr Flag kSaving = Flag::kAdmin | Flag::kNoScript | Flag::kNoAsyncLoading;

constexpr Command kSaverCommands[] = {
    {.name = "save",
     .arity = exactly(1),
     .flags = kSaving | Flag::kNoMulti,
     .handler = save,
     .summary = "Writes the RDB file, and serves nobody meanwhile."},
    {.name = "bgsave",
     .arity = at_least(1),
     .flags = kSaving,
     .handler = bgsave,
     .syntax = "[SCHEDULE]",
     .summary = "Writes the RDB file in the background."},
    {.name = "lastsave",
     .arity = exactly(1),
     .flags = Flag::kLoading | Flag::kStale | Flag::kFast,
     .acl = Acl::kAdmin | Acl::kDangerous,
     .handler = lastsave,
     .summary = "Returns the Unix time of the last successful save."},
};

}  // namespace

Saver::Saver(Registry& registry, const Clock& clock, Disk& disk, net::Threads& threads, Ticker& ticker,
             const KeyspaceContext& keyspace, Dispatcher& dispatcher, LiveData& data)
    : clock_(clock),
      disk_(disk),
      keyspace_(keyspace),
      data_(data),
      job_(clock, disk, threads, registry.took, "saving the RDB file", [this] { update_gate(); }) {
  enabled = false;
  add_settings(registry.settings);
  registry.commands.add("server", kSaverCommands, this);
  dispatcher.add_gate(GateOrder::kDisk, *this);
  registry.info.add("Persistence", [this](InfoWriter& info) { write_info(info); });
  ticker.tick.connect([this] { tick(); });
  registry.reset_stats.connect([this] { job_.started = 0; });
}

void Saver::add_settings(config::Settings& settings) {
  const auto get_points = [this] {
    std::vector<std::string> words;
    for (const SavePoint& point : points_) {
      words.insert(words.end(), {std::to_string(point.seconds), std::to_string(point.changes)});
    }
    return config::join_words(words);
  };
  const auto on_change = [this] {
    update_gate();
    return Status();
  };
  settings.add({.name = "save",
                .value = {get_points, [this](std::string_view text) { return set_points(text); }, true},
                .help = "Pairs of seconds and changes: save once both have passed. Empty turns saving off.",
                .repeatable = true,
                .on_change = on_change});
  settings.add({.name = "dbfilename",
                .value = file_name(options_.file),
                .help = "The RDB file's name in `dir`.",
                .is_protected = true});
  settings.add({.name = "rdbcompression",
                .value = config::boolean(data_.compress),
                .help = "Compress long strings in RDB files with LZF."});
  settings.add({.name = "rdbchecksum",
                .value = config::boolean(data_.checksum),
                .help = "End RDB files with a checksum. One that is present is always verified.",
                .startup_only = true});
  settings.add({.name = "stop-writes-on-bgsave-error",
                .value = config::boolean(options_.stop_writes_on_error),
                .help = "Refuse writes while there are save points and saving fails.",
                .on_change = on_change});
}

Status Saver::set_points(std::string_view text) {
  const Error invalid{"Invalid save parameters"};
  const auto words = split_words(text);
  if (!words || words->size() % 2 != 0) return invalid;
  std::vector<SavePoint> points;
  for (std::size_t i = 0; i < words->size(); i += 2) {
    points.push_back({parse_integer((*words)[i]).value_or(-1), parse_integer((*words)[i + 1]).value_or(-1)});
    if (points.back().seconds < 1 || points.back().changes < 0) return invalid;
  }
  points_ = std::move(points);
  return {};
}

void Saver::update_gate() { enabled = job_.failure() && options_.stop_writes_on_error && has_save_points(); }

Verdict Saver::admit(const Request& request) {
  if (!request.is_refused_with_writes()) return Verdict::admit();
  return Verdict::refuse(error(
      "MISCONF Writes are refused because the RDB file cannot be saved ({}). They resume once a save succeeds; see "
      "stop-writes-on-bgsave-error.",
      job_.failure()->message));
}

std::function<Status(rdb::Sink)> Saver::writer() const {
  return [this, idle = idle_aof()](rdb::Sink sink) { return data_.write_snapshot(std::move(sink), idle); };
}

FileJob::Publish Saver::publisher() {
  return [this, changes = keyspace_.changes](DraftFile& draft) -> Status {
    TRY(draft.publish(options_.file));
    mislabelled_ = false;
    saved_changes_ = changes;
    last_save_ = clock_.wall();
    return {};
  };
}

Status Saver::save_now() {
  saving();
  return job_.run_now(draft_path(), writer(), publisher());
}

Status Saver::start_saving() {
  scheduled_ = false;
  saving();
  return job_.start(draft_path(), writer(), publisher());
}

void Saver::save_again() {
  // A first file with nothing in it would let a group that never saved its writes resume empty.
  const bool is_wanted = has_save_points() && data_.holds_data();
  scheduled_ |= running() || is_wanted || disk_.may_exist(options_.file);
  job_.cancel();
}

void Saver::relabel() {
  save_again();
  mislabelled_ = disk_.may_exist(options_.file);
}

void Saver::mark_clean() { saved_changes_ = keyspace_.changes; }

std::uint64_t Saver::unsaved_changes() const { return keyspace_.changes - saved_changes_; }

void Saver::tick() {
  if (running() || !data_.may_write_files() || aof_is_rewriting()) return;
  const std::int64_t seconds = std::chrono::floor<Seconds>(clock_.wall() - last_save_).count();
  const bool due = std::ranges::any_of(points_, [&](const SavePoint& point) {
    return seconds >= point.seconds && std::cmp_greater_equal(unsaved_changes(), point.changes);
  });
  // While writes are refused no save point would come, so saving is tried again regardless.
  if (scheduled_ || ((due || enabled || mislabelled_) && job_.may_retry())) std::ignore = start_saving();
}

void Saver::write_info(InfoWriter& info) const {
  info.field("rdb_changes_since_last_save", unsaved_changes());
  info.field("rdb_bgsave_in_progress", running());
  info.field("rdb_last_save_time", count_of(last_save_) / 1000);
  info.field("rdb_last_bgsave_status", job_.failure() ? "err" : "ok");
  info.field("rdb_last_bgsave_time_sec", job_.last_seconds());
  info.field("rdb_current_bgsave_time_sec", job_.current_seconds());
  info.field("rdb_saves", job_.started);
}

}  // namespace redoubt::server
