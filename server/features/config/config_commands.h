// CONFIG, and what becomes of the stock directives that no subsystem has claimed. Add this module last.
#pragma once

#include "common/config/trust.h"
#include "server/engine/server.h"

namespace redoubt::server {

class Client;

class ConfigCommands final : public Module {
 public:
  explicit ConfigCommands(Server& server);

  // Whether the client may change where files are written.
  bool trusts(const Client& client) const;

 private:
  config::Trust trust_ = config::Trust::kNobody;
};

}  // namespace redoubt::server
