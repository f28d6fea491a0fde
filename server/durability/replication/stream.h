// The replication stream that this node's data stands at the end of: its own effects, or a primary's bytes.
// Until someone needs it, it is inactive and costs nothing: effects are not even encoded.
#pragma once

#include <optional>
#include <string>
#include <unordered_map>

#include "common/base/random.h"
#include "server/durability/persistence/position.h"
#include "server/durability/replication/backlog.h"
#include "server/durability/replication/stream_times.h"
#include "server/engine/client.h"
#include "server/engine/effects.h"

namespace redoubt::server {

struct KeyspaceContext;

class ReplicationStream final : private EffectSink {
 public:
  ReplicationStream(Entropy& entropy, const KeyspaceContext& keyspace, Effects& effects, Clients& clients);
  ~ReplicationStream() override;

  bool active() const { return active_; }
  const History& history() const { return history_; }
  ReplOffset end() const { return backlog_.end(); }
  Backlog& backlog() { return backlog_; }
  const Backlog& backlog() const { return backlog_; }
  void keep_times(bool wanted);
  StreamTimes* times() { return times_ ? &*times_ : nullptr; }
  bool can_resume(std::string_view id, ReplOffset offset) const;
  std::optional<StoredPosition> position() const;
  // The data has been replaced by data that stands at this position.
  void restart(const StoredPosition& position);
  void deactivate();

  // Appends the node's effects from now on, under a new id.
  void begin_recording();
  void stop_recording();
  bool recording() const { return recording_; }
  void select_again() { encoder_.forget_db(); }
  // Requests that change no data. A fleet's replicas confirm both; stock ones answer only the second.
  ReplOffset write_ping();
  ReplOffset write_ack_request();
  ReplOffset last_write_of(ClientId client) const;
  void assume_written_by(ClientId client) { last_writes_[client] = end(); }  // Its writes came on another connection.

  void relay(std::string_view bytes, int db);
  void follow_branch(std::string id) { history_.branch(std::move(id), end()); }

  // The group whose data this is, and the epoch that it has reached there: 0 unless it is a whole copy.
  const topology::GroupId& group() const { return group_; }
  topology::Epoch epoch() const { return epoch_; }
  // The data came from a file that was cut short, and may hold writes past end().
  bool may_be_ahead() const;
  ReplOffset epoch_began_at() const { return epoch_began_at_; }
  void set_origin(const topology::GroupId& group, topology::Epoch epoch);
  // A command of the primary's has failed here, so the data is no longer a copy, and resumes no stream.
  void diverge();

 private:
  void on_effects(std::span<const Effect> unit, const Client* source) override;
  std::string new_id() { return entropy_.hex(topology::kIdDigits); }

  Entropy& entropy_;
  const KeyspaceContext& keyspace_;
  Effects& effects_;
  bool active_ = false;
  bool recording_ = false;
  History history_;
  Backlog backlog_;
  std::optional<StreamTimes> times_;
  EffectEncoder encoder_;
  int db_ = 0;
  topology::GroupId group_;
  topology::Epoch epoch_{};
  ReplOffset epoch_began_at_{};

  std::unordered_map<ClientId, ReplOffset> last_writes_;
  ClientId last_writer_{};  // Spares a lookup for each write of a pipeline.
  ReplOffset* last_writers_offset_ = nullptr;
};

}  // namespace redoubt::server
