// Loads the AOF or the RDB file at start-up, letting the loop turn meanwhile.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/aof/reader.h"
#include "common/net/scheduler.h"
#include "server/durability/persistence/position.h"
#include "server/engine/client.h"

namespace redoubt::server {

class Databases;
class Dispatcher;
class InfoWriter;
class Storage;

class Loader final : private aof::Visitor {
 public:
  Loader(net::Scheduler& scheduler, Disk& disk, const Databases& databases, Dispatcher& dispatcher, Clients& clients,
         Storage& storage);

  Status load_rdb(const std::string& path);
  // No file is changed, unless all else has loaded and `cut_torn_tail` allows it.
  Status load_aof(const std::vector<std::string>& paths, bool cut_torn_tail);

  std::optional<StoredPosition> position() const;
  bool has_cut() const { return has_cut_; }
  void write_info(InfoWriter& info) const;

 private:
  Status on_snapshot(rdb::Reader& in) override;
  Status on_command(resp::Argv argv) override;
  void on_annotation(std::string_view text) override { read_position_annotation(text, position_); }
  Status on_progress(std::uint64_t offset) override;

  net::Scheduler& scheduler_;
  Disk& disk_;
  const Databases& databases_;
  Dispatcher& dispatcher_;
  Storage& storage_;
  Client client_;
  std::optional<StoredPosition> position_;
  bool has_cut_ = false;
  bool applied_any_ = false;
  UnixMillis began_ = scheduler_.wall();
  Instant last_turn_ = scheduler_.now();
  std::uint64_t total_bytes_ = 0;
  std::uint64_t earlier_files_bytes_ = 0;
  std::uint64_t loaded_bytes_ = 0;
};

}  // namespace redoubt::server
