// CLIENT TRACKING: tells clients when keys that they may have cached change.
// As in Redis, names are tracked without their database, and one invalidation ends the tracking of a name.
#pragma once

#include <absl/container/btree_set.h>
#include <absl/container/flat_hash_map.h>

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "common/base/buffer_memory.h"
#include "server/engine/client.h"
#include "server/engine/dispatcher.h"

namespace redoubt::server {

class Tracking {
 public:
  struct Options {
    ClientId redirect{};  // Zero means none.
    bool broadcast = false;
    bool opt_in = false;
    bool opt_out = false;
    bool no_loop = false;
    buffer::Set<buffer::String> prefixes;
    bool caching_said = false;  // CLIENT CACHING, which lasts for the next command or transaction.
    bool broken_redirect = false;
  };

  Tracking(Registry& registry, KeyspaceContext& keyspace, Dispatcher& dispatcher, Clients& clients);

  Options* options_of(const Client& client);  // Null if it is not tracking.
  const Options* options_of(const Client& client) const;
  const Clients& clients() const { return clients_; }
  void enable(Client& client, Options options);
  void disable(Client& client);

 private:
  using Readers = absl::btree_set<ClientId, std::less<>, buffer::Allocator<ClientId>>;
  struct NameHash {
    using is_transparent = void;
    std::size_t operator()(std::string_view name) const { return absl::Hash<std::string_view>()(name); }
  };
  struct Broadcast {
    buffer::Set<ClientId> clients;
    std::map<std::string, ClientId> changed;  // With who changed it, or zero if several did.
  };

  void after_command(const Dispatcher::Ran& ran);
  void key_changed(std::string_view name);
  void invalidate(std::string_view name, ClientId changer);
  void invalidate_excess();
  void invalidate_everything();
  void send_broadcasts();
  void send(ClientId id, std::optional<Argv> names);
  ClientId running_client() const;

  const KeyspaceContext& keyspace_;
  Dispatcher& dispatcher_;
  const Clients& clients_;
  buffer::Map<ClientId, Options> trackers_;
  absl::flat_hash_map<buffer::String, Readers, NameHash, std::equal_to<>,
                      buffer::Allocator<std::pair<const buffer::String, Readers>>>
      readers_;
  buffer::Map<buffer::String, Broadcast> broadcasts_;  // By prefix.
  std::int64_t max_names_ = 1'000'000;
  bool broadcast_due_ = false;
};

}  // namespace redoubt::server
