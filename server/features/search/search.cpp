#include "server/features/search/search.h"

#include "server/engine/registry.h"
#include "server/features/search/commands.h"

namespace redoubt::server {

Search::Search(Registry& registry, net::Scheduler& scheduler, Databases& databases, Clients& clients,
               Dispatcher& dispatcher)
    : commands(registry.commands),
      indexes(registry.definitions, scheduler, databases, dispatcher),
      purges(scheduler, commands, databases, clients, dispatcher) {
  registry.commands.add("search", search::commands(), this);
  registry.commands.add("server", search::internal_commands(), this);
}

}  // namespace redoubt::server
