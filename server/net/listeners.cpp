#include "server/net/listeners.h"

#include <algorithm>

#include "common/base/log.h"
#include "common/base/version.h"
#include "common/net/descriptors.h"
#include "common/resp/errors.h"
#include "common/tls/bind_list.h"
#include "server/engine/clients.h"
#include "server/engine/node_facts.h"
#include "server/engine/registry.h"
#include "server/net/tls_module.h"

namespace redoubt::server {
namespace {

constexpr std::string_view kProtectedRefusal =
    "-DENIED This node is in protected mode: it has no password, so it takes only clients on its own machine. Set "
    "requirepass or an ACL for the default user, or, on a network that you trust, set protected-mode to no.\r\n";

}  // namespace

Listeners::Listeners(Registry& registry, net::EventLoop& loop, const Tls& tls,
                     const ClientConnection::Services& services)
    : loop_(loop),
      tls_(tls),
      services_(services),
      overflow_(loop, {.on_link = [this](auto& connection, auto greeting) { return on_link(connection, greeting); },
                       .on_refusal = [this] { ++services_.clients.stats.rejected; }}) {
  registry.info.add("Clients", [this](InfoWriter& info) { info.field("maxclients", max_clients_); });
  config::Settings& settings = registry.settings;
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
  settings.add({.name = "tcp-keepalive",
                .value = config::integer(keepalive_seconds_, 0, INT32_MAX),
                .help = "Seconds of silence before TCP probes a client; 0 means never."});
}

void Listeners::start() {
  const std::int64_t plain_port = services_.facts.port;
  if (needs_port && plain_port == 0 && tls_.links().port == 0) throw StartupError("port and tls-port cannot both be 0");
  if (plain_port != 0) listen(plain_port, nullptr);
  if (tls_.links().port != 0) listen(tls_.links().port, tls_.for_clients());
}

void Listeners::announce() const {
  for (const auto& listener : listeners_) {
    log::info("redoubt-server {} is listening on {}{}", version(), to_string(listener->address()),
              listener->address().port == services_.facts.port ? "" : " with TLS");
  }
  if (const int room = net::descriptors_for_clients(); room < max_clients_) {
    log::warn("the limit on open files leaves room for fewer than {} clients, though maxclients is {}", room,
              max_clients_);
  }
}

std::vector<std::string> Listeners::hosts() const {
  std::vector<std::string> found;
  for (const auto& listener : listeners_) found.push_back(listener->address().host);
  return found;
}

std::vector<Listeners::Port> Listeners::ports() const {
  std::vector<Port> found;
  for (const auto& listener : listeners_) {
    found.push_back(
        {listener->share(), listener->address().port == services_.facts.port ? nullptr : tls_.for_clients()});
  }
  return found;
}

void Listeners::listen(std::int64_t port, const tls::Context* tls) {
  std::ranges::move(or_throw(tls::listen_on_all(loop_, bind_, static_cast<std::uint16_t>(port), tls,
                                                std::bind_front(&Listeners::accept, this))),
                    std::back_inserter(listeners_));
}

bool Listeners::is_protected_from(const net::Address& remote) const {
  return protected_mode_ && !needs_login() && !is_loopback(remote);
}

bool Listeners::is_full() const { return std::cmp_greater_equal(services_.clients.connected(), max_clients_); }

void Listeners::accept(std::unique_ptr<net::Connection> connection) {
  if (is_protected_from(connection->remote())) {
    connection->write(kProtectedRefusal);
    ++services_.clients.stats.rejected;
    return;
  }
  if (keepalive_seconds_ > 0) connection->set_keepalive(static_cast<int>(keepalive_seconds_));
  if (is_full() || connection->descriptor() >= net::descriptors_for_clients()) {
    return overflow_.take(std::move(connection));
  }
  serve(std::move(connection));
}

Result<Client*> Listeners::accept_channel(std::unique_ptr<net::Connection>& channel) {
  const bool is_denied = is_protected_from(channel->remote());
  if (!is_denied && !is_full()) return &serve(std::move(channel));
  ++services_.clients.stats.rejected;
  return is_denied ? Error{std::string(kProtectedRefusal)} : error("-{}\r\n", resp::kTooManyClients);
}

Client& Listeners::serve(std::unique_ptr<net::Connection> connection) {
  return services_.clients.accept([&](Client& client) -> std::unique_ptr<ClientLink> {
    return std::make_unique<ClientConnection>(services_, client, std::move(connection));
  });
}

}  // namespace redoubt::server
