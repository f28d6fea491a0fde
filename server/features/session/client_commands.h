#pragma once

#include <string>

#include "server/engine/command.h"

namespace redoubt::server {

constexpr Command client_command(std::string_view name, int arity, Status (*handler)(Call&), std::string_view syntax,
                                 std::string_view summary, Flag more = Flag::kNone) {
  return {.name = name,
          .arity = arity,
          .flags = Flag::kNoScript | Flag::kLoading | Flag::kStale | more,
          .acl = Acl::kConnection,
          .handler = handler,
          .syntax = syntax,
          .summary = summary};
}

// CLIENT, except for pausing and tracking.
void add_client_commands(Server& server);

// The client's line in CLIENT LIST.
std::string describe_client(const Client& client);

}  // namespace redoubt::server
