// The RDB file: save points, SAVE and BGSAVE.
#pragma once

#include <string>
#include <vector>

#include "server/durability/persistence/file_job.h"
#include "server/engine/gate.h"
#include "server/engine/server.h"

namespace redoubt::server {

class InfoWriter;

// As a Gate it refuses writes while saving fails.
class Saver final : public Module, private Gate {
 public:
  struct Options {
    std::string file = "dump.rdb";
    bool compress = true;
    bool checksum = true;
    bool stop_writes_on_error = true;
  };

  explicit Saver(Server& server);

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
  void mark_clean();  // The data is as on disk.

 private:
  struct SavePoint {
    std::int64_t seconds;
    std::int64_t changes;
  };

  Verdict admit(const Request& request) override;
  void add_settings();
  Status set_points(std::string_view text);
  void update_gate();
  void tick();
  std::string draft_path() const { return "temp-" + options_.file; }
  FileJob::Publish publisher();
  std::uint64_t unsaved_changes() const;
  void write_info(InfoWriter& info) const;

  Server& server_;
  Options options_;
  std::vector<SavePoint> points_ = {{3600, 1}, {300, 100}, {60, 10000}};
  FileJob job_;
  bool scheduled_ = false;
  std::uint64_t saved_changes_ = 0;
  UnixMillis last_save_ = wall_now();
};

}  // namespace redoubt::server
