#include "server/durability/persistence/file_choice.h"

#include <algorithm>

#include "common/aof/reader.h"
#include "common/rdb/reader.h"
#include "server/durability/persistence/snapshot.h"

namespace redoubt::server {
namespace {

struct AofPeek final : aof::Visitor {
  Status on_snapshot(rdb::Reader& in) override {
    position = TRY(peek_snapshot(in));
    stopped = true;
    return Error{};
  }
  Status on_command(resp::Argv) override { return {}; }
  void on_annotation(std::string_view text) override { read_position_annotation(text, position); }

  std::optional<StoredPosition> position;
  bool stopped = false;
};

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

Result<StoredPosition> peek_rdb(Disk& disk, const std::string& path) {
  const std::unique_ptr<File> file = TRY(disk.open(path, O_RDONLY));
  rdb::Reader in([&](std::span<char> room) { return file->read(room); });
  Result<StoredPosition> position = peek_snapshot(in);
  if (!position) return error("{}: {}", path, position.error().message);
  return position;
}

Result<StoredPosition> peek_aof(Disk& disk, const std::vector<std::string>& paths) {
  for (auto path = paths.rbegin(); path != paths.rend(); ++path) {
    AofPeek peek;
    if (const Result<aof::Extent> read = aof::read_file(disk, *path, peek); !read && !peek.stopped) return read.error();
    if (peek.position) return *peek.position;
  }
  return StoredPosition{};
}

}  // namespace redoubt::server
