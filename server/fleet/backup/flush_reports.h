// Puts each flush that removes keys into the fleet's history, with who asked for it and the time to restore to.
#pragma once

#include <deque>
#include <optional>

#include "common/net/scheduler.h"
#include "common/topology/backup_changes.h"

namespace redoubt::server {

class Db;
class Dispatcher;
class Heartbeat;
class Membership;
class ReplicationStream;
struct KeyspaceContext;

class FlushReports {
 public:
  FlushReports(net::Scheduler& scheduler, KeyspaceContext& keyspace, Dispatcher& dispatcher, ReplicationStream& stream,
               Heartbeat& heartbeat, const Membership& membership);

 private:
  void note(Db& db);
  void enqueue();
  void send_next();

  const KeyspaceContext& keyspace_;
  Dispatcher& dispatcher_;
  ReplicationStream& stream_;
  Heartbeat& heartbeat_;
  const Membership& membership_;
  std::optional<topology::ReportFlush> running_;
  std::deque<topology::ReportFlush> waiting_;  // The first is being sent, or was a moment ago.
  net::Timer pause_;
};

}  // namespace redoubt::server
