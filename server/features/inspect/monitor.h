// MONITOR: shows each command to the clients that asked.
#pragma once

#include <map>

#include "common/base/clock.h"
#include "server/engine/client.h"

namespace redoubt::server {

class Dispatcher;
class Redaction;
struct Registry;

class Monitor {
 public:
  Monitor(Registry& registry, const Clock& clock, Clients& clients, Dispatcher& dispatcher, const Redaction& redaction);

  void add(Client& client);

 private:
  void show(const Client& client, const Command& command, Argv argv);

  const Clock& clock_;
  Dispatcher& dispatcher_;
  const Redaction& redaction_;
  std::map<ClientId, Client*> monitors_;
};

}  // namespace redoubt::server
