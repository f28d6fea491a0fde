#include "server/durability/persistence/saver.h"

#include <algorithm>

#include "common/config/settings.h"
#include "server/data/keyspace/context.h"
#include "server/durability/persistence/append_log.h"
#include "server/durability/persistence/draft_file.h"
#include "server/durability/persistence/persistence.h"
#include "server/engine/call.h"
#include "server/engine/client.h"
#include "server/engine/dispatcher.h"
#include "server/engine/info.h"

namespace redoubt::server {
namespace {

Status check_not_saving(Call& call) {
  if (call.server.get<Saver>().running()) return Error{"ERR Background save already in progress"};
  return {};
}

Status save(Call& call) {
  TRY(check_not_saving(call));
  if (const Status saved = call.server.get<Saver>().save_now(); !saved) return error("ERR {}", saved.error().message);
  call.reply.ok();
  return {};
}

Status bgsave(Call& call) {
  const bool may_wait = call.args.accept("schedule");
  TRY(call.args.finish());
  TRY(check_not_saving(call));
  Saver& saver = call.server.get<Saver>();
  const bool rewriting = call.server.get<AppendLog>().rewriting();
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
  call.reply.integer(count_of(call.server.get<Saver>().last_save()) / 1000);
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

Saver::Saver(Server& server) : server_(server), job_(server, "saving the RDB file", [this] { update_gate(); }) {
  enabled = false;
  add_settings();
  server.add_commands("server", kSaverCommands);
  server.dispatcher().add_gate(GateOrder::kDisk, *this);
  server.info().add("Persistence", [this](InfoWriter& info) { write_info(info); });
  server.tick.connect([this] { tick(); });
  server.reset_stats.connect([this] { job_.started = 0; });
}

void Saver::add_settings() {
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
  config::Settings& settings = server_.settings();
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
                .value = config::boolean(options_.compress),
                .help = "Compress long strings in RDB files with LZF."});
  settings.add({.name = "rdbchecksum",
                .value = config::boolean(options_.checksum),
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
  if (!request.has(Flag::kWrite)) return Verdict::admit();
  return Verdict::refuse(error(
      "MISCONF Writes are refused because the RDB file cannot be saved ({}). They resume once a save succeeds; see "
      "stop-writes-on-bgsave-error.",
      job_.failure()->message));
}

FileJob::Publish Saver::publisher() {
  return [this, changes = server_.keyspace().changes](DraftFile& draft) -> Status {
    TRY(draft.publish(options_.file));
    saved_changes_ = changes;
    last_save_ = wall_now();
    return {};
  };
}

Status Saver::save_now() {
  server_.get<AppendLog>().note_snapshot();
  return job_.run_now(
      draft_path(), [&](rdb::Sink sink) { return server_.get<Persistence>().write_snapshot(std::move(sink)); },
      publisher());
}

Status Saver::start_saving() {
  scheduled_ = false;
  server_.get<AppendLog>().note_snapshot();
  return job_.start(
      draft_path(), [&](rdb::Sink sink) { return server_.get<Persistence>().write_snapshot(std::move(sink)); },
      publisher());
}

void Saver::save_again() {
  // A first file with nothing in it would let a group that never saved its writes resume empty.
  const bool is_wanted = has_save_points() && server_.get<Persistence>().holds_data();
  scheduled_ |= running() || is_wanted || may_exist(options_.file);
  job_.cancel();
}

void Saver::mark_clean() { saved_changes_ = server_.keyspace().changes; }

std::uint64_t Saver::unsaved_changes() const { return server_.keyspace().changes - saved_changes_; }

void Saver::tick() {
  if (running() || !server_.get<Persistence>().may_write_files() || server_.get<AppendLog>().rewriting()) return;
  const std::int64_t seconds = std::chrono::floor<Seconds>(wall_now() - last_save_).count();
  const bool due = std::ranges::any_of(points_, [&](const SavePoint& point) {
    return seconds >= point.seconds && std::cmp_greater_equal(unsaved_changes(), point.changes);
  });
  // While writes are refused no save point would come, so saving is tried again regardless.
  if (scheduled_ || ((due || enabled) && job_.may_retry())) std::ignore = start_saving();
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
