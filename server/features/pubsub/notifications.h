// Publishes what happens to keys and hash fields, as notify-keyspace-events asks.
#pragma once

#include <cstdint>
#include <string>

#include "server/data/keyspace/db.h"

namespace redoubt::server {

class PubSub;
struct Registry;

class Notifications {
 public:
  Notifications(Registry& registry, KeyspaceContext& keyspace, PubSub& pubsub);

 private:
  std::string spell() const;
  Status parse(std::string_view letters);
  bool wants(char letter) const;
  void publish(Db& db, const Key& key, std::string_view event, Db::Fields fields);

  KeyspaceContext& keyspace_;
  PubSub& pubsub_;
  std::uint32_t chosen_ = 0;  // A bit for each letter.
};

}  // namespace redoubt::server
