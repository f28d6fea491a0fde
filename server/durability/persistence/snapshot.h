// A whole data set as one RDB stream. Nothing here touches the running server, so saving suits a forked child, and
// loading suits any thread.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "common/base/result.h"
#include "common/base/time.h"
#include "common/rdb/file.h"
#include "common/rdb/reader.h"
#include "common/rdb/writer.h"
#include "server/data/keyspace/key_table.h"
#include "server/durability/persistence/position.h"
#include "server/engine/definitions.h"

namespace redoubt::server {

class Codecs;

// What is stored beside the keys.
struct SnapshotExtras {
  std::optional<StoredPosition> position;
  StoredDefinitions definitions;  // A loaded snapshot has all its auxiliary fields here.
};

// An AOF that took no writes while a snapshot was saved beside it.
struct IdleAof {
  std::string fingerprint;  // Empty if there was none.
  bool superseded = false;  // The snapshot's data went on from it. Otherwise the node had not loaded it.
};

struct SaveOptions {
  bool compress = true;
  bool checksum = true;
  bool aof_base = false;
  UnixMillis made_at;
  IdleAof idle_aof;
};

Status save_snapshot(const Codecs& codecs, const Keyspace& keyspace, const SnapshotExtras& extras,
                     const SaveOptions& options, rdb::Sink sink);

struct Snapshot {
  Keyspace keyspace;  // Expired keys included: the primary removes them, and tells its replicas.
  SnapshotExtras extras;
  std::vector<std::string> skipped_modules;  // Whose state outside any key was passed over.
};

struct SnapshotHeader {
  StoredPosition position;  // Blank if the snapshot has none.
  IdleAof idle_aof;
};

Result<SnapshotHeader> peek_snapshot(rdb::Reader& in);
enum class ForeignKeys { kRefuse, kPass };  // Those of a type that Redoubt lacks.
// True if it has read the value itself, which then is not loaded.
using DivertKey = std::function<Result<bool>(const rdb::KeyHeader&, rdb::Reader&)>;
// To show progress, let other work in or give up, do so in the reader's source.
Result<Snapshot> load_snapshot(const Codecs& codecs, rdb::Reader& in, std::size_t databases,
                               ForeignKeys foreign = ForeignKeys::kRefuse, const DivertKey& divert = {});

}  // namespace redoubt::server
