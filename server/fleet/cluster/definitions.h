// Functions, cached scripts, users and search indexes: what a group needs, besides keys, to serve a cluster's clients.
#pragma once

#include <map>
#include <string>
#include <vector>

namespace redoubt::server {

class Server;

// Remembers what another node has been given.
class SharedDefinitions {
 public:
  // Commands, in RESP, that bring that node in line with this one. Empty if nothing has changed since the last call.
  std::string take_changes(Server& server);

 private:
  std::string commands_;
  std::map<std::string, std::string> libraries_;  // Their texts, by name.
  std::vector<std::string> indexes_;
};

}  // namespace redoubt::server
