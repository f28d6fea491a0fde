// Loads the AOF or the RDB file at start-up, letting the loop turn meanwhile.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/aof/reader.h"
#include "common/base/time.h"
#include "server/durability/persistence/position.h"
#include "server/engine/client.h"

namespace redoubt::server {

class InfoWriter;

class Loader final : private aof::Visitor {
 public:
  explicit Loader(Server& server) : server_(server), client_(server.clients(), Origin::kStream) {}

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

  Server& server_;
  Client client_;
  std::optional<StoredPosition> position_;
  bool has_cut_ = false;
  bool applied_any_ = false;
  UnixMillis began_ = wall_now();
  Instant last_turn_ = monotonic_now();
  std::uint64_t total_bytes_ = 0;
  std::uint64_t earlier_files_bytes_ = 0;
  std::uint64_t loaded_bytes_ = 0;
};

}  // namespace redoubt::server
