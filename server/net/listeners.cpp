#include "server/net/listeners.h"

#include <algorithm>

#include "common/base/log.h"
#include "common/base/text.h"
#include "common/base/version.h"
#include "common/config/settings.h"
#include "common/net/bind_list.h"
#include "common/net/descriptors.h"
#include "server/data/keyspace/allocator.h"
#include "server/engine/clients.h"
#include "server/engine/info.h"
#include "server/features/memory/memory_guard.h"
#include "server/features/memory/memory_share.h"
#include "server/net/client_link.h"
#include "server/net/tls_module.h"

namespace redoubt::server {
namespace {

// What all the clients that send without reading may add together, while the node is crowded.
constexpr std::size_t kPacedBytesPerSecond = 32 << 20;

constexpr std::string_view kProtectedRefusal =
    "-DENIED This node is in protected mode: it has no password, so it takes only clients on its own machine. Set "
    "requirepass or an ACL for the default user, or, on a network that you trust, set protected-mode to no.\r\n";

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

Listeners::Listeners(Server& server)
    : server_(server),
      lobby_(server.loop(),
             {.on_link = [this](auto& connection, auto greeting) { return on_link(connection, greeting); },
              .on_refusal = [this] { ++server_.clients().stats.rejected; }}) {
  add_settings();
  server.tick.connect([this] { check_clients(); });
  server.info().add("Clients", [this](InfoWriter& info) { info.field("maxclients", max_clients_); });
}

void Listeners::add_settings() {
  config::Settings& settings = server_.settings();
  Clients::Limits& limits = server_.clients().limits;
  settings.add({.name = "port",
                .value = config::integer(server_.options.port, 0, 65535),
                .help = "The TCP port to listen on without TLS; 0 means none.",
                .startup_only = true});
  settings.add({.name = "bind",
                .value = config::words(bind_),
                .help = "The addresses to listen on; `*` and `::*` mean all, and a leading `-` makes one optional.",
                .startup_only = true});
  settings.add({.name = "protected-mode",
                .value = config::boolean(protected_mode_),
                .help = "Refuse clients from other machines while the default user has no password."});
  settings.add({.name = "maxclients",
                .value = config::integer(max_clients_, 1, UINT32_MAX),
                .help = "How many clients may be connected at once."});
  settings.add({.name = "timeout",
                .value = config::integer(idle_seconds_, 0, INT32_MAX),
                .help = "Close a client that has been idle for this many seconds; 0 means never."});
  settings.add({.name = "tcp-keepalive",
                .value = config::integer(keepalive_seconds_, 0, INT32_MAX),
                .help = "Seconds of silence before TCP probes a client; 0 means never."});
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
       .value = bytes_or_share(server_, max_client_memory_),
       .help = "Close the largest clients when all their buffers exceed this size or % of maxmemory; 0 means 2 GB."});
}

void Listeners::start() {
  const Tls& tls = server_.get<Tls>();
  const std::int64_t plain_port = server_.options.port;
  if (plain_port == 0 && tls.links().port == 0) throw StartupError("port and tls-port cannot both be 0");
  if (plain_port != 0) listen(plain_port, nullptr);
  if (tls.links().port != 0) listen(tls.links().port, tls.for_clients());
}

void Listeners::announce() const {
  for (const auto& listener : listeners_) {
    log::info("redoubt-server {} is listening on {}{}", version(), to_string(listener->address()),
              listener->address().port == server_.options.port ? "" : " with TLS");
  }
  if (const int room = net::descriptors_for_clients(); room < max_clients_) {
    log::warn("the limit on open files leaves room for fewer than {} clients, though maxclients is {}", room,
              max_clients_);
  }
}

void Listeners::listen(std::int64_t port, const tls::Context* tls) {
  std::ranges::move(or_throw(net::listen_on_all(server_.loop(), bind_, static_cast<std::uint16_t>(port), tls,
                                                std::bind_front(&Listeners::accept, this))),
                    std::back_inserter(listeners_));
}

void Listeners::accept(std::unique_ptr<net::Connection> connection) {
  Clients& clients = server_.clients();
  if (protected_mode_ && !needs_login() && !is_loopback(connection->remote())) {
    connection->write(kProtectedRefusal);
    ++clients.stats.rejected;
    return;
  }
  if (keepalive_seconds_ > 0) connection->set_keepalive(static_cast<int>(keepalive_seconds_));
  if (std::cmp_greater_equal(clients.connected(), max_clients_) ||
      connection->descriptor() >= net::descriptors_for_clients()) {
    return lobby_.take(std::move(connection));
  }
  clients.accept(std::move(connection));
}

void Listeners::check_clients() {
  if (max_client_memory_ > 0) evict_clients();
  if (server_.clients().backlog() >= ClientLink::kLargeBufferBytes) pace_clients();
  const Instant now = monotonic_now();
  if (now < next_check_) return;
  next_check_ = now + Seconds(1);
  server_.clients().for_each([&](Client& client) {
    if (!client.connected()) return;
    client.link()->enforce_output_limit();
    const bool waiting =
        client.suspended() || client.subscriptions > 0 || client.monitoring || client.link()->postponed();
    if (idle_seconds_ > 0 && !waiting && now - client.last_active > Seconds(idle_seconds_)) client.close();
  });
}

void Listeners::pace_clients() {
  std::vector<ClientLink*> paced;
  server_.clients().for_each([&](Client& client) {
    if (client.connected() && client.link()->paced()) paced.push_back(client.link());
  });
  for (ClientLink* link : paced) link->allow_input(kPacedBytesPerSecond / server_.options.hz / paced.size() + 1);
}

void Listeners::on_large_client() {
  server_.get<MemoryGuard>().check();
  if (max_client_memory_ == 0) {
    const Clients& clients = server_.clients();
    const std::size_t most =
        2 * static_cast<std::size_t>(std::max(clients.limits.query_buffer_bytes, Clients::Limits().query_buffer_bytes));
    if (clients.backlog() > most) close_large_clients(most, "clients' buffers together are too large");
    return;
  }
  const std::size_t used = used_memory();
  memory_at_check_ = std::min(memory_at_check_, used);
  if (std::cmp_greater(used - memory_at_check_, max_client_memory_ / 8)) evict_clients();
}

void Listeners::evict_clients() {
  memory_at_check_ = used_memory();
  close_largest(max_client_memory_, 0, "clients' buffers exceed maxmemory-clients");
}

void Listeners::close_large_clients(std::size_t most_bytes, std::string_view reason) {
  close_largest(most_bytes, ClientLink::kLargeBufferBytes, reason);
}

void Listeners::close_largest(std::size_t most_bytes, std::size_t spared_bytes, std::string_view reason) {
  std::vector<std::pair<std::size_t, Client*>> sizes;
  std::size_t total = 0;
  server_.clients().for_each([&](Client& client) {
    if (client.connected() && !client.no_evict && client.link()->memory_usage() >= spared_bytes)
      total += sizes.emplace_back(client.link()->memory_usage(), &client).first;
  });
  if (total <= most_bytes) return;
  std::ranges::sort(sizes, std::greater());
  for (auto largest = sizes.begin(); total > most_bytes; ++largest) {
    log::warn("closing client {}: {}", to_string(largest->second->remote), reason);
    largest->second->close();
    if (largest->second->running == 0) largest->second->output().clear();
    ++server_.clients().stats.evicted;
    total -= largest->first;
  }
}

}  // namespace redoubt::server
