// The clients that wait for replicas to acknowledge their writes.
#pragma once

#include <map>

#include "server/engine/call.h"
#include "server/engine/client.h"
#include "server/protocol/history.h"

namespace redoubt::server {

class OutputHold;
class ReplicaFeeds;
class ReplicationStream;
class Storage;

class ReplicaWaits {
 public:
  ReplicaWaits(const KeyspaceContext& keyspace, const Clients& clients, OutputHold& output_hold, Storage& storage,
               ReplicationStream& stream, ReplicaFeeds& feeds);

  // Answers with how many replicas hold the client's writes, once `wanted` do or the time is up.
  void wait(Call& call, std::int64_t wanted, Timeout timeout);
  void fail_all();

 private:
  struct Wait {
    ReplOffset offset;
    std::int64_t wanted;
  };

  std::int64_t holders_of(ReplOffset offset) const;
  void ask_replicas(ReplOffset offset);
  void on_acknowledged();

  const Clients& clients_;
  OutputHold& output_hold_;
  Storage& storage_;
  ReplicationStream& stream_;
  const ReplicaFeeds& feeds_;
  std::map<ClientId, Wait> waits_;
  ReplOffset asked_up_to_{};
  bool must_ask_ = false;
};

}  // namespace redoubt::server
