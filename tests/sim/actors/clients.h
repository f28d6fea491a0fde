// Clients that read and write a few keys. They reach every node through any partition, and stay with one while it
// answers, as those of a deposed primary do.
#pragma once

#include "tests/sim/fleet.h"

namespace redoubt::sim {

class Clients {
 public:
  explicit Clients(Fleet& fleet);

  // Whether each key has had a write that began after `then` answered.
  bool wrote_every_key_since(Instant then) const;

 private:
  struct Client {
    std::array<NodeHost*, kKeys> routes{};
    std::uint64_t turn = 0;
  };

  void call(Client& client);
  void move_on(Client& client, std::uint64_t turn);
  NodeHost& route(Client& client, std::size_t key);

  Fleet& fleet_;
  World& world_;
  std::array<Client, 3> clients_;
  std::array<Instant, kKeys> last_write_{};
  Value last_value_ = 0;
};

}  // namespace redoubt::sim
