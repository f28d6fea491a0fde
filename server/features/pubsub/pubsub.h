// Channels, patterns and shard channels on this node.
#pragma once

#include <array>
#include <optional>
#include <string_view>

#include "common/base/buffer_memory.h"
#include "server/engine/call.h"
#include "server/engine/client.h"
#include "server/engine/gate.h"

namespace redoubt::server {

class Clients;
class Dispatcher;
class Outbox;
struct Registry;

class PubSub final : private Gate {
 public:
  enum class Kind { kChannel, kPattern, kShard };
  using Names = buffer::Set<buffer::String>;
  using Audiences = buffer::Map<buffer::String, buffer::Map<ClientId, Client*>>;

  PubSub(Registry& registry, KeyspaceContext& keyspace, Dispatcher& dispatcher, Clients& clients, Outbox& outbox);

  enum class Source { kClient, kKeyspace };

  // To this node's subscribers. Both return how many got the message.
  std::size_t publish(std::string_view channel, std::string_view message, Source source = Source::kClient);
  std::size_t publish_to_shard(std::string_view channel, std::string_view message);
  bool anyone_listens() const { return !audiences(Kind::kChannel).empty() || !audiences(Kind::kPattern).empty(); }

  // Each writes Redis's confirmation to `reply`.
  void subscribe(Client& client, Kind kind, std::string_view name, resp::Writer& reply);
  void unsubscribe(Client& client, Kind kind, std::optional<std::string_view> name, resp::Writer& reply);
  // Tells the subscribers of shard channels in these slots that they are unsubscribed.
  void drop_shard_subscribers(FunctionRef<bool(Slot)> leaving);

  const Audiences& audiences(Kind kind) const { return audiences_[static_cast<int>(kind)]; }
  const Names& subscriptions(const Client& client, Kind kind) const;
  Outbox& outbox() { return outbox_; }

 private:
  Verdict admit(const Request& request) override;
  bool remove(Client& client, Kind kind, std::string_view name);
  void confirm(Client& client, Kind kind, std::string_view verb, std::optional<std::string_view> name,
               resp::Writer& reply);
  std::size_t deliver(Kind kind, std::string_view name, Argv message, Source source);

  Outbox& outbox_;
  std::array<Audiences, 3> audiences_;
  buffer::HashMap<const Client*, std::array<Names, 3>> subscribers_;
};

}  // namespace redoubt::server
