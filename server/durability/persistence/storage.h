// What replication asks of persistence, and the hooks through which persistence asks back.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "common/base/result.h"
#include "common/control/node_status.h"
#include "common/rdb/writer.h"
#include "server/durability/persistence/position.h"

namespace redoubt::server {

class Codecs;
struct Snapshot;

struct ReplicationHooks {
  // It must cover exactly the writes that have reached the AOF so far.
  // Nothing if the node keeps no stream, or is partway through a batch of its primary's commands.
  std::function<std::optional<StoredPosition>()> position;
  // Called once, when start-up loading has ended, even if there was nothing to load.
  std::function<void(const std::optional<StoredPosition>&)> on_loaded;
  // synced_offset() has grown. A replica tells its primary: REPLCONF ACK ... FACK.
  std::function<void()> on_synced;
  // For WAITAOF: how many replicas have said that they synced this offset. It should ask those that have not.
  std::function<std::size_t(std::uint64_t offset)> replicas_synced;
};

class Storage {
 public:
  virtual ~Storage() = default;

  virtual ReplicationHooks& hooks() = 0;
  virtual const Codecs& codecs() const = 0;

  virtual bool loading() const = 0;
  virtual control::Keeping keeping() const = 0;

  // The live data, functions and position as an RDB stream. Call it in a forked child.
  virtual Status write_snapshot(rdb::Sink sink) const = 0;
  // The same without the keys and the position, and with no definitions but the functions, if even those.
  virtual Status write_keyless_snapshot(bool with_functions, rdb::Sink sink) const = 0;
  // Makes a full copy the live data, and replaces each kind of file with it. position() must already answer for the new
  // data. If it fails, nothing has changed.
  virtual Status install(Snapshot snapshot) = 0;

  // Runs `then` once the writes so far and position() are in the AOF, and synced under `appendfsync always`. With no
  // AOF, that is at once. Callbacks run in the order given, and may run during a long script.
  virtual void when_durable(std::function<void()> then) = 0;
  // The stream's offset up to which the AOF is on disk. Nothing if it is off.
  virtual std::optional<std::uint64_t> synced_offset() const = 0;
  // replicas_synced() may now answer more.
  virtual void on_replica_synced() = 0;
};

}  // namespace redoubt::server
