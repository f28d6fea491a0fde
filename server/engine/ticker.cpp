#include "server/engine/ticker.h"

#include "server/data/keyspace/context.h"
#include "server/engine/registry.h"

namespace redoubt::server {

Ticker::Ticker(Registry& registry, net::Scheduler& scheduler, KeyspaceContext& keyspace)
    : clock_(scheduler), keyspace_(keyspace), started_(scheduler.now()), timer_(scheduler) {
  registry.settings.add({.name = "hz",
                         .value = config::integer(hz_, 1, 500),
                         .help = "How many times a second background work runs.",
                         .on_change = [this]() -> Status {
                           start();
                           return {};
                         }});
}

void Ticker::start() {
  timer_.every(Micros(Seconds(1)) / hz_, [this] {
    keyspace_.clock.set_uptime(uptime());
    tick();
  });
}

}  // namespace redoubt::server
