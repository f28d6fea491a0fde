#include "server/net/turns.h"

#include <algorithm>

#include "server/data/keyspace/db.h"
#include "server/engine/clients.h"
#include "server/engine/dispatcher.h"
#include "server/engine/lookahead.h"
#include "server/engine/output_hold.h"
#include "server/engine/registry.h"

namespace redoubt::server {

Turns::Turns(Registry& registry, net::Scheduler& scheduler, Databases& databases, const Dispatcher& dispatcher,
             const Clients& clients, const OutputHold& output_hold)
    : scheduler_(scheduler),
      databases_(databases),
      dispatcher_(dispatcher),
      clients_(clients),
      output_hold_(output_hold) {
  registry.settings.add(
      {.name = "max-nap-us",
       .value = config::integer(longest_nap_micros_, 0, 1000),
       .help = "When many clients keep the node busy, it sleeps for up to this many microseconds so "
               "that it can serve more requests at once. 0 never sleeps, which costs CPU and saves that delay."});
}

bool Turns::gather(const Client& client, bool sent_little, NapPolicy::Window& seen) {
  const bool alone = std::exchange(last_to_send_, client.id) == client.id;
  if (alone && gathered_.empty()) return false;
  naps_.on_input(seen);
  if (!std::exchange(ending_, true)) scheduler_.post([this] { end_turn(); }, net::Urgency::kUrgent);
  if (!sent_little && gathered_.empty()) return false;
  gathered_.push_back(client.id);
  return true;
}

void Turns::end_turn() {
  ending_ = false;
  serve_gathered();
  const Micros nap = naps_.on_turn_end(dispatcher_.now(), Micros(longest_nap_micros_));
  // Held replies already leave in groups, and would only wait the longer for their confirmation.
  if (nap == Micros::zero() || output_hold_.active() || dispatcher_.busy()) return;
  scheduler_.sleep(nap);
}

void Turns::serve_gathered() {
  while (served_ < gathered_.size()) {
    if (served_ % Lookahead::kMostRequests == 0) {
      prefetch(std::span(gathered_).subspan(served_, std::min(gathered_.size() - served_, Lookahead::kMostRequests)));
    }
    if (const Client* client = clients_.find(gathered_[served_++])) client->link()->pump();
  }
  gathered_.clear();
  served_ = 0;
}

void Turns::prefetch(std::span<const ClientId> batch) {
  const Client* first = clients_.find(batch.front());
  if (first == nullptr || batch.size() == 1) return;
  Lookahead lookahead;
  for (const ClientId id : batch) {
    const Client* client = clients_.find(id);
    if (client != nullptr && client->db == first->db) client->link()->look_ahead(lookahead);
  }
  lookahead.prefetch(databases_[first->db].table());
}

}  // namespace redoubt::server
