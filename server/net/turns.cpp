#include "server/net/turns.h"

#include <sys/prctl.h>

#include <algorithm>
#include <thread>

#include "common/config/settings.h"
#include "common/net/event_loop.h"
#include "server/data/keyspace/db.h"
#include "server/engine/clients.h"
#include "server/engine/dispatcher.h"
#include "server/engine/lookahead.h"
#include "server/net/client_link.h"

namespace redoubt::server {

Turns::Turns(Server& server) : server_(server) {
  server.settings().add({.name = "max-nap-us",
                         .value = config::integer(longest_nap_micros_, 0, 1000),
                         .help = "The most microseconds that the node sleeps to let requests gather, when many clients "
                                 "keep it busy. 0 spends CPU to save that latency."});
}

void Turns::start() {
  constexpr int kSlackNanos = 1000;  // Linux would otherwise add 50 microseconds to each nap.
  ::prctl(PR_SET_TIMERSLACK, kSlackNanos, 0, 0, 0);
}

bool Turns::gather(const Client& client, bool sent_little, NapPolicy::Window& seen) {
  const bool alone = std::exchange(last_to_send_, client.id) == client.id;
  if (alone && gathered_.empty()) return false;
  naps_.on_input(seen);
  if (!std::exchange(ending_, true)) server_.loop().post([this] { end_turn(); });
  if (!sent_little && gathered_.empty()) return false;
  gathered_.push_back(client.id);
  return true;
}

void Turns::end_turn() {
  ending_ = false;
  serve_gathered();
  const Micros nap = naps_.on_turn_end(server_.dispatcher().now(), Micros(longest_nap_micros_));
  // Held replies already leave in groups, and would only wait the longer for their confirmation.
  if (nap == Micros::zero() || server_.output_hold().active() || server_.dispatcher().busy()) return;
  std::this_thread::sleep_for(nap);
}

void Turns::serve_gathered() {
  while (served_ < gathered_.size()) {
    if (served_ % Lookahead::kMostRequests == 0) {
      prefetch(std::span(gathered_).subspan(served_, std::min(gathered_.size() - served_, Lookahead::kMostRequests)));
    }
    if (const Client* client = server_.clients().find(gathered_[served_++])) client->link()->pump();
  }
  gathered_.clear();
  served_ = 0;
}

void Turns::prefetch(std::span<const ClientId> batch) {
  const Clients& clients = server_.clients();
  const Client* first = clients.find(batch.front());
  if (first == nullptr || batch.size() == 1) return;
  Lookahead lookahead;
  for (const ClientId id : batch) {
    const Client* client = clients.find(id);
    if (client != nullptr && client->db == first->db) client->link()->look_ahead(lookahead);
  }
  lookahead.prefetch(server_.db(first->db).table());
}

}  // namespace redoubt::server
