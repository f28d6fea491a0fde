// The RDB file: save points, SAVE and BGSAVE.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "common/base/signal.h"
#include "server/durability/persistence/file_job.h"
#include "server/durability/persistence/snapshot.h"
#include "server/engine/gate.h"

namespace redoubt::server {

class Dispatcher;
class LiveData;
class Ticker;
struct KeyspaceContext;

// As a Gate it refuses writes while saving fails.
class Saver final : private Gate {
 public:
  struct Options {
    std::string file = "dump.rdb";
    bool stop_writes_on_error = true;
  };

  Saver(Registry& registry, const Clock& clock, Disk& disk, net::Threads& threads, Ticker& ticker,
        const KeyspaceContext& keyspace, Dispatcher& dispatcher, LiveData& data);

  const Options& options() const { return options_; }
  bool has_save_points() const { return !points_.empty(); }
  bool is_failing() const { return enabled; }
  bool running() const { return job_.running(); }
  UnixMillis last_save() const { return last_save_; }
  const std::optional<Error>& last_failure() const { return job_.failure(); }

  Status save_now();
  Status start_saving();
  void schedule() { scheduled_ = true; }
  // The file, or a save under way, no longer shows the data or whose it is.
  void save_again();
  // As save_again(), and the save is repeated until it succeeds, since the file names the wrong group.
  void relabel();
  bool is_mislabelled() const { return mislabelled_; }
  void mark_clean();  // The data is as on disk.

  Signal<> saving;  // A save is about to begin.
  // Set by the AOF. A background save does not start during a rewrite.
  std::function<bool()> aof_is_rewriting;
  std::function<IdleAof()> idle_aof = [] { return IdleAof(); };

 private:
  struct SavePoint {
    std::int64_t seconds;
    std::int64_t changes;
  };

  Verdict admit(const Request& request) override;
  void add_settings(config::Settings& settings);
  Status set_points(std::string_view text);
  void update_gate();
  void tick();
  std::string draft_path() const { return "temp-" + options_.file; }
  std::function<Status(rdb::Sink)> writer() const;
  FileJob::Publish publisher();
  std::uint64_t unsaved_changes() const;
  void write_info(InfoWriter& info) const;

  const Clock& clock_;
  const Disk& disk_;
  const KeyspaceContext& keyspace_;
  LiveData& data_;
  Options options_;
  std::vector<SavePoint> points_ = {{3600, 1}, {300, 100}, {60, 10000}};
  FileJob job_;
  bool scheduled_ = false;
  bool mislabelled_ = false;
  std::uint64_t saved_changes_ = 0;
  UnixMillis last_save_ = clock_.wall();
};

}  // namespace redoubt::server
