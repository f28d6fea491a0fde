#include "server/net/client_limits.h"

#include <algorithm>

#include "common/base/text.h"
#include "server/data/keyspace/allocator.h"
#include "server/engine/buffer_budget.h"
#include "server/engine/clients.h"
#include "server/engine/output_hold.h"
#include "server/engine/registry.h"
#include "server/engine/ticker.h"
#include "server/net/memory_share.h"

namespace redoubt::server {
namespace {

// What all the clients that send without reading may add together, while the node is crowded.
constexpr std::size_t kPacedBytesPerSecond = 32 << 20;
constexpr Millis kStall{100};

Result<std::int64_t> parse_bytes(std::string_view text) {
  const std::int64_t bytes = config::parse_bytes(text).value_or(-1);
  if (bytes < 0) return error("Error in hard, soft or soft_seconds setting in buffer limit configuration.");
  return bytes;
}

Status set_output_limits(Clients::Limits& limits, std::string_view text) {
  const std::vector<std::string> words = split_words(to_lower(text)).value_or(std::vector<std::string>(1));
  if (words.size() % 4 != 0) return error("Wrong number of arguments in buffer limit configuration.");
  Clients::Limits changed = limits;
  for (std::size_t i = 0; i < words.size(); i += 4) {
    const std::string& kind = words[i];
    OutputLimit* const limit = kind == "normal"                       ? &changed.normal
                               : kind == "pubsub"                     ? &changed.pubsub
                               : kind == "replica" || kind == "slave" ? &changed.replica
                                                                      : nullptr;
    if (limit == nullptr) return error("Invalid client class specified in buffer limit configuration.");
    const std::int64_t hard = TRY(parse_bytes(words[i + 1]));
    const std::int64_t soft = TRY(parse_bytes(words[i + 2]));
    *limit = {hard, soft, Seconds(std::min<std::int64_t>(TRY(parse_bytes(words[i + 3])), INT32_MAX))};
  }
  limits = changed;
  return {};
}

config::Binding output_limits(Clients::Limits& limits) {
  const auto get = [&limits] {
    const auto spell = [](const OutputLimit& limit) {
      return fmt::format("{} {} {}", limit.hard_bytes, limit.soft_bytes, limit.soft_time.count());
    };
    return fmt::format("normal {} slave {} pubsub {}", spell(limits.normal), spell(limits.replica),
                       spell(limits.pubsub));
  };
  return {.get = get,
          .set = [&limits](std::string_view text) { return set_output_limits(limits, text); },
          .many_words = true};
}

}  // namespace

ClientLimits::ClientLimits(Registry& registry, const Clock& clock, Ticker& ticker, Clients& clients,
                           BufferBudget& budget)
    : clock_(clock), ticker_(ticker), clients_(clients), budget_(budget) {
  ticker.tick.connect([this] { check_clients(); });
  config::Settings& settings = registry.settings;
  Clients::Limits& limits = clients.limits;
  settings.add({.name = "timeout",
                .value = config::integer(idle_seconds_, 0, INT32_MAX),
                .help = "Close a client that has been idle for this many seconds; 0 means never."});
  settings.add({.name = "client-query-buffer-limit",
                .value = config::bytes(limits.query_buffer_bytes, 1 << 20, INT64_MAX),
                .help = "Close a client whose waiting requests, queued ones included, take more than this."});
  settings.add(
      {.name = "client-output-buffer-limit",
       .value = output_limits(limits),
       .help = "For each class (normal, replica, pubsub): the hard limit, soft limit and seconds on unread output.",
       .repeatable = true});
  settings.add(
      {.name = "maxmemory-clients",
       .value = bytes_or_share(ticker, budget, max_client_memory_),
       .help = "Close the largest clients when all their buffers exceed this size or % of maxmemory; 0 means 2 GB."});
}

void ClientLimits::check_clients() {
  if (max_client_memory_ > 0) evict_clients();
  if (clients_.backlog() >= ClientLink::kLargeBufferBytes) pace_clients();
  const Instant now = clock_.now();
  // Requests that arrived while the node was stalled may not have been read yet.
  const bool was_stalled = now - std::exchange(last_tick_, now) > Micros(Seconds(1)) / ticker_.hz() + kStall;
  if (now < next_check_) return;
  next_check_ = now + Seconds(1);
  clients_.for_each([&](Client& client) {
    if (!client.connected()) return;
    client.link()->enforce_output_limit();
    // A client whose reply is held is waiting for us, and would not learn that its write has run.
    const bool waiting = client.suspended() || client.subscriptions > 0 || client.monitoring ||
                         client.link()->postponed() || client.link()->holds_write(Ticket{UINT64_MAX});
    if (client.is_proxied()) return;  // It may be busy on another group. Its proxy has a timeout of its own.
    if (idle_seconds_ > 0 && !waiting && !was_stalled && now - client.last_active > Seconds(idle_seconds_))
      client.close();
  });
}

void ClientLimits::pace_clients() {
  std::vector<ClientLink*> paced;
  clients_.for_each([&](Client& client) {
    if (client.connected() && client.link()->paced()) paced.push_back(client.link());
  });
  for (ClientLink* link : paced) link->allow_input(kPacedBytesPerSecond / ticker_.hz() / paced.size() + 1);
}

void ClientLimits::on_large_client() {
  budget_.check();
  if (max_client_memory_ == 0) {
    const std::size_t most = 2 * static_cast<std::size_t>(std::max(clients_.limits.query_buffer_bytes,
                                                                   Clients::Limits().query_buffer_bytes));
    if (clients_.backlog() > most)
      clients_.close_largest(most, ClientLink::kLargeBufferBytes, "clients' buffers together are too large");
    return;
  }
  const std::size_t used = used_memory();
  memory_at_check_ = std::min(memory_at_check_, used);
  if (std::cmp_greater(used - memory_at_check_, max_client_memory_ / 8)) evict_clients();
}

void ClientLimits::evict_clients() {
  memory_at_check_ = used_memory();
  clients_.close_largest(max_client_memory_, 0, "clients' buffers exceed maxmemory-clients");
}

}  // namespace redoubt::server
