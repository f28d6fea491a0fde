#include "server/durability/replication/stream.h"

#include "server/data/keyspace/context.h"
#include "server/engine/clients.h"

namespace redoubt::server {
namespace {

// Begins the id of a history that may hold writes past its offset. Files store the id, so they remember that too.
constexpr std::string_view kInexact = "0000000000000000";

}  // namespace

ReplicationStream::ReplicationStream(Entropy& entropy, const KeyspaceContext& keyspace, Effects& effects,
                                     Clients& clients)
    : entropy_(entropy), keyspace_(keyspace), effects_(effects), history_{.id = new_id()} {
  clients.closed.connect([this](Client& client) {
    last_writes_.erase(client.id);
    if (last_writer_ == client.id) last_writer_ = {};
  });
}

ReplicationStream::~ReplicationStream() { effects_.remove_sink(*this); }

void ReplicationStream::keep_times(bool wanted) {
  if (!wanted) return times_.reset();
  if (!times_) times_.emplace(backlog_);
}

bool ReplicationStream::can_resume(std::string_view id, ReplOffset offset) const {
  return active_ && history_.includes(id, offset, end()) && offset >= backlog_.begin();
}

std::optional<StoredPosition> ReplicationStream::position() const {
  if (!active_) return std::nullopt;
  return StoredPosition{history_.id, number(end()), number(epoch_), static_cast<std::uint64_t>(db_), true, group_};
}

bool ReplicationStream::may_be_ahead() const { return history_.id.starts_with(kInexact); }

void ReplicationStream::restart(const StoredPosition& position) {
  active_ = true;
  history_ = {.id = position.exact ? position.replication_id : new_id().replace(0, kInexact.size(), kInexact)};
  backlog_.restart_at(ReplOffset{position.offset});
  if (times_) times_->restart();
  db_ = static_cast<int>(position.db);
  group_ = position.group;
  epoch_ = topology::Epoch{position.epoch};
  epoch_began_at_ = end();
}

void ReplicationStream::deactivate() {
  stop_recording();
  active_ = false;
  history_ = {.id = new_id()};
  backlog_.restart_at(end());
}

void ReplicationStream::begin_recording() {
  // An inactive stream's id has been given to nobody, so it is new already.
  if (std::exchange(active_, true)) history_.branch(new_id(), end());
  recording_ = true;
  select_again();
  effects_.add_sink(*this);
}

void ReplicationStream::stop_recording() {
  if (!std::exchange(recording_, false)) return;
  // REPLICAOF may come in the middle of a transaction.
  if (effects_.pending()) effects_.deliver(nullptr);
  effects_.remove_sink(*this);
  last_writes_.clear();
  last_writer_ = {};
}

ReplOffset ReplicationStream::write_ping() {
  REDOUBT_CHECK(recording_);
  backlog_.append("*1\r\n$4\r\nPING\r\n");
  return end();
}

ReplOffset ReplicationStream::write_ack_request() {
  REDOUBT_CHECK(recording_);
  backlog_.append("*3\r\n$8\r\nREPLCONF\r\n$6\r\nGETACK\r\n$1\r\n*\r\n");
  return end();
}

ReplOffset ReplicationStream::last_write_of(ClientId client) const {
  const auto found = last_writes_.find(client);
  return found == last_writes_.end() ? ReplOffset{} : found->second;
}

void ReplicationStream::relay(std::string_view bytes, int db) {
  backlog_.append(bytes);
  db_ = db;
}

void ReplicationStream::set_origin(const topology::GroupId& group, topology::Epoch epoch) {
  if (group_ == group && epoch_ == epoch) return;
  group_ = group;
  epoch_ = epoch;
  epoch_began_at_ = end();
}

void ReplicationStream::diverge() {
  history_.branch(new_id(), end());
  epoch_ = {};
}

void ReplicationStream::on_effects(std::span<const Effect> unit, const Client* source) {
  if (times_) times_->stamp(keyspace_.now);
  encoder_.encode(unit, [this](std::string_view bytes) { backlog_.append(bytes); });
  for (const Effect& effect : unit) {
    if (effect.db != Effect::kAnyDb) db_ = effect.db;
  }
  if (source == nullptr || !source->connected()) return;
  if (std::exchange(last_writer_, source->id) != source->id) last_writers_offset_ = &last_writes_[source->id];
  *last_writers_offset_ = end();
}

}  // namespace redoubt::server
