// The Daemon's listening side: clients' connections, and those that turn out to be links.
#include "common/net/descriptors.h"
#include "common/tls/bind_list.h"
#include "sentinel/daemon/daemon.h"

namespace redoubt::sentinel {
namespace {

constexpr std::size_t kLongestRequest = 1024 * 1024;
constexpr std::size_t kOutputPause = 256 * 1024;        // No more requests run while this much is unsent.
constexpr std::size_t kOutputLimit = 32 * 1024 * 1024;  // For subscribers, whose output cannot be paused.

}  // namespace

void Daemon::listen() {
  if (configuration_.port != 0) listen(configuration_.port, nullptr);
  if (configuration_.tls_links.port != 0) listen(configuration_.tls_links.port, tls_.get());
  if (configuration_.idle_seconds > 0) idle_timer_.every(Seconds(1), [this] { drop_idle_clients(); });
}

void Daemon::listen(std::int64_t port, const tls::Context* tls) {
  std::ranges::move(or_throw(tls::listen_on_all(loop_, configuration_.bind, static_cast<std::uint16_t>(port), tls,
                                                std::bind_front(&Daemon::accept, this))),
                    std::back_inserter(listeners_));
}

void Daemon::accept(std::unique_ptr<net::Connection> connection) {
  if (configuration_.keepalive_seconds > 0)
    connection->set_keepalive(static_cast<int>(configuration_.keepalive_seconds));
  if (std::cmp_greater_equal(clients_.size(), configuration_.max_clients) ||
      std::cmp_greater_equal(clients_.size(), net::descriptors_for_clients(wires_.size())) ||
      connection->descriptor() >= net::descriptors_for_clients(0)) {
    return overflow_.take(std::move(connection));
  }
  std::shared_ptr<Session> session;
  step([&] { session = client_service_.open(connection->remote()); });
  const std::uint64_t id = session->id;
  session->wake = [this, id] { wake(id); };
  connection->start({.on_data = [this, id] { serve(id); },
                     .on_writable = [this, id] { serve(id); },
                     .on_close = [this, id](const net::Disconnect&) { drop(id); }});
  clients_[id] = {.connection = std::move(connection), .session = std::move(session), .last_active = loop_.now()};
}

Status Daemon::accept_link(std::unique_ptr<net::Connection>& connection, control::Greeting greeting) {
  if (greeting.purpose != control::kControlPurpose) return error("ERR a sentinel takes only control links");
  const LinkId link = io_.new_link();
  wires_[link].link = control::Link::accept(loop_, std::move(connection), std::move(greeting), credentials(),
                                            link_handlers(link, false));
  return {};
}

void Daemon::wake(std::uint64_t id) {
  if (!std::exchange(clients_.at(id).woken, true)) loop_.post([this, id] { serve(id); });
}

void Daemon::serve(std::uint64_t id) {
  const auto found = clients_.find(id);
  if (found == clients_.end()) return;
  Client& client = found->second;
  Session& session = *client.session;
  net::Connection& connection = *client.connection;
  client.woken = false;
  client.last_active = loop_.now();
  std::optional<control::Greeting> greeting;
  step([&] { greeting = run_requests(client); });
  const bool had_to_pause = session.output.size() >= kOutputPause;
  connection.write(session.output.view());
  session.output.clear();
  if (greeting) {
    const Status taken = accept_link(client.connection, std::move(*greeting));
    if (!taken) connection.write(fmt::format("-{}\r\n", taken.error().message));
    return drop(id);
  }
  if (session.closing || connection.queued() > kOutputLimit) return drop(id);
  if (had_to_pause && connection.queued() == 0) wake(id);
  session.waiting || had_to_pause || connection.queued() >= kOutputPause ? connection.pause_reading()
                                                                         : connection.resume_reading();
}

// Stops at a request for a link, and returns it.
std::optional<control::Greeting> Daemon::run_requests(Client& client) {
  Session& session = *client.session;
  ByteBuffer& input = client.connection->input();
  const auto refuse = [&](std::string_view text) {
    session.reply.error(text);
    session.closing = true;
  };
  std::vector<std::string_view> request;
  while (!session.waiting && !session.closing && session.output.size() + client.connection->queued() < kOutputPause) {
    request.clear();
    client.parser.release();
    const Result<std::size_t> size = client.parser.parse(
        input.view(), request, {.max_bulk_bytes = kLongestRequest, .unauthenticated = session.user.empty()});
    if (!size) refuse(size.error().message);
    if (size && *size == 0 && input.size() > 2 * kLongestRequest) refuse("ERR Protocol error: the request is too long");
    if (!size || *size == 0) break;
    input.consume(*size);
    if (control::is_link_request(request)) {
      Result<control::Greeting> greeting = control::parse_link_request(request);
      if (greeting) return greeting.take();
      refuse(greeting.error().message);
    } else if (!request.empty()) {
      client_service_.execute(session, request);
    }
  }
  return std::nullopt;
}

void Daemon::drop_idle_clients() {
  const Instant cutoff = loop_.now() - Seconds(configuration_.idle_seconds);
  for (auto next = clients_.begin(); next != clients_.end();) {
    const auto& [id, client] = *next++;
    if (client.last_active < cutoff && !client.session->waiting && client.session->subscriptions() == 0) drop(id);
  }
}

void Daemon::drop(std::uint64_t id) {
  client_service_.close(*clients_.at(id).session);
  clients_.erase(id);
}

}  // namespace redoubt::sentinel
