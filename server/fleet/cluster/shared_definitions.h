// Functions, cached scripts, users and search indexes: what a group needs, besides keys, to serve a cluster's clients.
#pragma once

#include <map>
#include <string>

#include "server/engine/definitions.h"

namespace redoubt::server {

// Remembers what another node has been given.
class SharedDefinitions {
 public:
  // Commands, in RESP, that bring that node in line with this one. Empty if nothing has changed since the last call.
  std::string take_changes(const Definitions& definitions);

 private:
  std::string commands_;
  std::map<std::string, std::string> removals_;
};

}  // namespace redoubt::server
