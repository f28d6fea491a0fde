// The data in memory, as the RDB file and the AOF see it: where it stands, and how to write it out.
#pragma once

#include <optional>

#include "common/base/clock.h"
#include "common/rdb/writer.h"
#include "server/durability/persistence/position.h"
#include "server/durability/persistence/snapshot.h"
#include "server/durability/persistence/storage.h"

namespace redoubt::server {

class Codecs;
class Databases;
class Definitions;

class LiveData {
 public:
  LiveData(const Clock& clock, const Databases& databases, const Definitions& definitions, const Codecs& codecs)
      : clock_(clock), databases_(databases), definitions_(definitions), codecs_(codecs) {}

  const Codecs& codecs() const { return codecs_; }
  bool holds_data() const;
  bool may_write_files() const { return !loading && !unreadable; }
  std::optional<StoredPosition> position() const { return loading ? loaded_position : replication.position(); }

  // These change nothing, so a forked child may call them.
  Status write_snapshot(rdb::Sink sink, const IdleAof& idle_aof = {}) const {
    return write_rdb(false, idle_aof, std::move(sink));
  }
  Status write_keyless_snapshot(bool with_functions, rdb::Sink sink) const;
  Status write_aof_base(bool as_rdb, rdb::Sink sink) const;

  ReplicationHooks replication;
  bool compress = true;  // The setting rdbcompression.
  bool checksum = true;  // The setting rdbchecksum.

  // Persistence keeps these up to date.
  bool loading = true;
  std::optional<StoredPosition> loaded_position;  // Stands in until replication has taken the position over.
  std::optional<Error> unreadable;                // Why the node's files did not load, until they are set aside.

 private:
  Status write_rdb(bool aof_base, const IdleAof& idle_aof, rdb::Sink sink) const;

  const Clock& clock_;
  const Databases& databases_;
  const Definitions& definitions_;
  const Codecs& codecs_;
};

}  // namespace redoubt::server
