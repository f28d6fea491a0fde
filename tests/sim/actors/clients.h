// Applications. They read and append to a few keys, at the primary or at whichever node they last used.
// They also write to a new primary at once, and look for what they wrote at the old one.
#pragma once

#include <array>
#include <list>
#include <map>

#include "tests/sim/actors/resp_client.h"
#include "tests/sim/checks/oracle.h"

namespace redoubt::sim {

class Clients {
 public:
  Clients(Fleet& fleet, Oracle& oracle);

  void start();
  void stop() { active_ = false; }
  bool wrote_every_key_since(Instant then) const;

 private:
  struct Client {
    std::array<NodeHost*, kKeys> routes{};
    std::uint64_t turn = 0;
  };

  NodeHost& route(Client& client, std::size_t key);
  RespClient& connection_to(NodeHost& host);
  std::vector<Words> requests_for(std::size_t key, const std::string& written);
  void move_on(Client& client, std::uint64_t turn);
  void call(Client& client);
  void ask(NodeHost& host, std::size_t key, const std::string& written, std::function<void(bool served)> done = {});
  void try_new_primary(const topology::Event& event);
  void read_at_other_primaries(const NodeHost& written_at, std::size_t key);

  Fleet& fleet_;
  World& world_;
  Oracle& oracle_;
  std::array<Client, 3> clients_;
  std::map<std::string, std::list<RespClient>> connections_;  // By host.
  std::array<Instant, kKeys> last_write_{};
  std::size_t last_token_ = 0;
  bool active_ = false;
};

}  // namespace redoubt::sim
