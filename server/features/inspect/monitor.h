// MONITOR: shows each command to the clients that asked.
#pragma once

#include <set>

#include "server/engine/gate.h"
#include "server/engine/server.h"

namespace redoubt::server {

class Monitor final : public Module {
 public:
  explicit Monitor(Server& server);

  void add(Client& client);

 private:
  void show(const Client& client, const Command& command, Argv argv);

  Server& server_;
  std::set<Client*> monitors_;
};

}  // namespace redoubt::server
