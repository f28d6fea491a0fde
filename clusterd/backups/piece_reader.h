// Reads one piece of a restore as RDB data. Its stream is replayed by `redoubt-server`, which alone knows what commands
// do. That runs as a child process, from beside this program, and opens no socket or file. These calls block.
#pragma once

#include <functional>

#include "clusterd/backups/moments.h"
#include "clusterd/storage/vault.h"
#include "common/rdb/file.h"

namespace redoubt::clusterd::backups {

struct PieceReader {
  const Vault& vault;
  std::function<Status(std::size_t)> on_bytes;  // For all that is read, on any thread. A failure ends the reading.
  std::function<void(const std::string& object, const Error&)> on_damage;

  static std::uint64_t bytes_to_verify(const Piece& piece);
  static std::uint64_t bytes_to_read(const Piece& piece);

  // Reads every object through, and shows `visitor` the snapshot.
  Status verify(const Piece& piece, rdb::FileVisitor& visitor) const;
  Status read(const Piece& piece, UnixMillis at, rdb::FileVisitor& visitor) const;
};

}  // namespace redoubt::clusterd::backups
