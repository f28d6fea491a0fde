#include "server/durability/persistence/file_choice.h"

#include <algorithm>

#include "common/aof/reader.h"
#include "common/rdb/reader.h"
#include "server/durability/persistence/snapshot.h"

namespace redoubt::server {
namespace {

struct AofPeek final : aof::Visitor {
  Status on_snapshot(rdb::Reader& in) override {
    position = TRY(peek_snapshot(in)).position;
    stopped = true;
    return Error{};
  }
  Status on_command(resp::Argv) override { return {}; }
  void on_annotation(std::string_view text) override { read_position_annotation(text, position); }

  std::optional<StoredPosition> position;
  bool stopped = false;
};

Result<SnapshotHeader> peek_rdb(Disk& disk, const std::string& path) {
  const std::unique_ptr<File> file = TRY(disk.open(path, O_RDONLY));
  rdb::Reader in([&](std::span<char> room) { return file->read(room); });
  Result<SnapshotHeader> header = peek_snapshot(in);
  if (!header) return error("{}: {}", path, header.error().message);
  return header;
}

// Reads as little as it can. An AOF without a position gives a blank one.
Result<StoredPosition> peek_aof(Disk& disk, const std::vector<std::string>& paths) {
  for (auto path = paths.rbegin(); path != paths.rend(); ++path) {
    AofPeek peek;
    if (const Result<aof::Extent> read = aof::read_file(disk, *path, peek); !read && !peek.stopped) return read.error();
    if (peek.position) return *peek.position;
  }
  return StoredPosition{};
}

}  // namespace

StoredPosition Home::named(StoredPosition position) const {
  const bool is_ours = owns_unnamed_files && std::ranges::count(foreign_streams, position.replication_id) == 0;
  if (position.group.empty() && position.epoch != 0 && is_ours) position.group = group;
  return position;
}

std::optional<topology::Position> Home::place_of(const StoredPosition& position) const {
  if (position.epoch == 0 || named(position).group != group) return std::nullopt;
  return position.place();
}

Result<FileChoice> choose_file(Disk& disk, const BothFiles& files, const std::optional<Home>& home) {
  const Result<SnapshotHeader> header = peek_rdb(disk, files.rdb_path);
  const bool aof_lay_idle = header && header->idle_aof.fingerprint == files.aof_fingerprint;
  if (aof_lay_idle && header->idle_aof.superseded) {
    // A directory that has lost its identity still holds a member's files.
    const bool is_a_members = home ? home->place_of(header->position).has_value() : header->position.epoch != 0;
    if (is_a_members) return FileChoice{.loads_aof = false};
  }
  if (!home) return FileChoice{.loads_aof = true, .other_may_hold_more = aof_lay_idle};

  const std::optional<topology::Position> aof = home->place_of(TRY(peek_aof(disk, files.aof_paths)));
  // While the AOF is on, it is never behind.
  if (!header && aof && files.appendonly) return FileChoice{.loads_aof = true};
  if (!header) return header.error();
  const std::optional<topology::Position> rdb = home->place_of(header->position);
  // Only within one epoch is the snapshot sure to hold all that the AOF does.
  if (aof == rdb ? !files.appendonly : aof < rdb) {
    return FileChoice{.loads_aof = false, .other_may_hold_more = !aof || aof->epoch != rdb->epoch};
  }
  // A snapshot has no place if it is not the group's, or if the node had disowned its data or failed a command.
  return FileChoice{.loads_aof = true, .other_may_hold_more = !rdb && (aof_lay_idle || !files.appendonly)};
}

}  // namespace redoubt::server
