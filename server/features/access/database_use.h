// Which databases a request needs its user to be allowed, by Valkey's rules.
#pragma once

#include <optional>
#include <string>

#include "common/control/allowed_databases.h"
#include "server/engine/command.h"

namespace redoubt::server {

// The database that a request runs in.
struct Selection {
  int current = 0;
  int count = 1;  // Of the node's databases.
};

// For a request that is being queued, that of the transaction's last SELECT.
Selection selection_of(const Client& client, int count);

// What ACL LOG names if the request needs a database that is not allowed: the number that it gave, or else the command.
std::optional<std::string> find_barred_database(const control::AllowedDatabases& allowed, const Command& command,
                                                Argv argv, Selection selection);

}  // namespace redoubt::server
