#include "server/fleet/backup/flush_reports.h"

#include "common/base/text.h"
#include "server/data/keyspace/context.h"
#include "server/durability/replication/stream.h"
#include "server/engine/dispatcher.h"
#include "server/features/access/user.h"
#include "server/fleet/membership/membership.h"

namespace redoubt::server {
namespace {

// An application that flushes in a loop must not keep the sentinels busy.
constexpr std::size_t kMostWaitingFlushes = 8;
constexpr Millis kPauseBetweenFlushReports{500};

}  // namespace

FlushReports::FlushReports(net::Scheduler& scheduler, KeyspaceContext& keyspace, Dispatcher& dispatcher,
                           ReplicationStream& stream, Heartbeat& heartbeat, const Membership& membership)
    : keyspace_(keyspace),
      dispatcher_(dispatcher),
      stream_(stream),
      heartbeat_(heartbeat),
      membership_(membership),
      pause_(scheduler) {
  keyspace.flushing.connect([this](Db& db) { note(db); });
  dispatcher.settling.connect([this] { enqueue(); });
}

void FlushReports::note(Db& db) {
  const Client* client = dispatcher_.running_client();
  if (db.table().size() == 0 || keyspace_.running.from_stream || client == nullptr) return;
  if (!membership_.role().is_primary() || membership_.view()->format == topology::kFirstFormat) return;
  if (!running_) {
    const std::string address = to_string(client->remote);
    running_ = {.group = membership_.group()->name,
                .at = stream_.times() != nullptr ? stream_.times()->set_apart(keyspace_.now) : keyspace_.now,
                .command = to_upper(client->last_command->name),
                .user = client->user ? client->user->name : "default",
                .client = client->name.empty() ? address : fmt::format("{} ({})", address, client->name)};
    dispatcher_.settle_soon();
  }
  running_->keys += db.table().size();
}

void FlushReports::enqueue() {
  if (!running_) return;
  if (waiting_.size() == kMostWaitingFlushes) {
    ++waiting_.back().later;
  } else {
    waiting_.push_back(*running_);
    if (waiting_.size() == 1) send_next();
  }
  running_.reset();
}

void FlushReports::send_next() {
  heartbeat_.propose(waiting_.front(), Seconds(1), [this](const auto& refusal) {
    const bool is_settled = !refusal || refusal->kind != topology::Refusal::Kind::kUnavailable;
    pause_.after(kPauseBetweenFlushReports, [this, is_settled] {
      if (is_settled) waiting_.pop_front();
      if (!waiting_.empty()) send_next();
    });
  });
}

}  // namespace redoubt::server
