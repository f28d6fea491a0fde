#include "proxy/clients/proxy.h"

#include <algorithm>

#include "common/base/log.h"
#include "common/resp/errors.h"
#include "proxy/clients/client.h"

namespace redoubt::proxy {
namespace {

constexpr Millis kPollPeriod{4};
constexpr Millis kTickPeriod{1000};
constexpr Millis kBufferCheckPeriod{100};

}  // namespace

Proxy::Proxy(net::EventLoop& loop, Entropy& entropy, Options options, const tls::Context* node_tls)
    : context_(new Context{.loop = loop,
                           .entropy = entropy,
                           .options = options,
                           .groups = Groups(loop, node_tls, options.label, options.replica_zone),
                           .random = Random(entropy.seed())}),
      ticker_(loop),
      buffer_ticker_(loop),
      poller_(loop),
      drain_timer_(loop),
      waker_(loop, [this] { wake_clients(); }),
      reaper_(loop, [this] { reap(); }),
      // Ids stay below 2^53, and those of two proxies are unlikely to meet.
      last_id_(tunnel::ChannelDetails::kLeastClientId + context_->random.below(1ULL << 52)) {
  context_->on_stalled = [this](Client& client) {
    context_->stalled.push_back(client.id());
    if (!poller_.pending()) poller_.after(kPollPeriod, [this] { poll_stalled(); });
  };
  context_->on_closed = [this](Client& client) {
    context_->closed.push_back(client.id());
    reaper_.soon();
  };
  context_->groups.changed.connect([this] { waker_.soon(); });
  ticker_.every(kTickPeriod, [this] { tick(); });
  buffer_ticker_.every(kBufferCheckPeriod, [this] { enforce_buffer_limit(); });
}

Proxy::~Proxy() = default;

void Proxy::follow(const tunnel::Routes& routes) { context_->groups.follow(routes); }
void Proxy::explain_no_routes(std::string cause) { context_->groups.no_routes_cause = std::move(cause); }
const Stats& Proxy::stats() const { return context_->stats; }

void Proxy::accept(std::unique_ptr<net::Connection> connection) {
  if (draining_) return;
  if (context_->clients.size() >= context_->options.max_clients) {
    ++context_->stats.rejected;
    return connection->write(fmt::format("-{}\r\n", resp::kTooManyClients));
  }
  ++context_->stats.accepted;
  const std::uint64_t id = ++last_id_;
  context_->clients.emplace(id, std::make_unique<Client>(*context_, id, std::move(connection)));
}

void Proxy::drain(Millis timeout, std::function<void()> done) {
  draining_ = true;
  on_drained_ = std::move(done);
  for (const auto& [id, client] : context_->clients) client->drain();
  // A client that always has something under way has no quiet moment.
  drain_timer_.after(timeout / 2, [this, timeout] {
    for (const auto& [id, client] : context_->clients) client->finish();
    drain_timer_.after(timeout / 2, [this] {
      if (!on_drained_) return;
      log::warn("The drain has timed out: closing {} clients that may lack replies", context_->clients.size());
      std::exchange(on_drained_, nullptr)();
    });
  });
  reaper_.soon();
}

Proxy::Status Proxy::status() const {
  const Groups& groups = context_->groups;
  Status status{.trouble = groups.all().empty() ? groups.no_routes_cause : "",
                .clients = context_->clients.size(),
                .buffer_bytes = buffer_bytes_,
                .draining = draining_};
  for (const Groups::Group& group : groups.all()) {
    const GroupLink& link = *group.primary;
    status.groups.push_back({.name = link.route().name,
                             .slots = group.slots().size(),
                             .primary = link.is_up() ? std::optional(link.address()) : std::nullopt,
                             .trouble = link.is_up() ? "" : link.trouble()});
  }
  for (const auto& [id, client] : context_->clients) status.waiting_clients += client->is_waiting() ? 1 : 0;
  return status;
}

void Proxy::tick() {
  const Instant now = context_->loop.now();
  for (const auto& [id, client] : context_->clients) client->tick(now);
}

void Proxy::enforce_buffer_limit() {
  const std::size_t limit = context_->options.buffer_bytes;
  buffer_bytes_ = 0;
  for (const auto& [id, client] : context_->clients) buffer_bytes_ += client->is_closed() ? 0 : client->buffer_bytes();
  if (buffer_bytes_ <= limit) return;
  std::vector<std::pair<std::size_t, std::uint64_t>> sizes;
  for (const auto& [id, client] : context_->clients) {
    if (!client->is_closed()) sizes.emplace_back(client->buffer_bytes(), id);
  }
  std::ranges::sort(sizes, std::greater());
  for (auto largest = sizes.begin(); buffer_bytes_ > limit; ++largest) {
    context_->clients.at(largest->second)
        ->close(CloseCause::kBufferLimit, "the clients' buffers exceed maxmemory-clients");
    buffer_bytes_ -= largest->first;
  }
}

void Proxy::poll_stalled() {
  const Instant now = context_->loop.now();
  for (const std::uint64_t id : std::exchange(context_->stalled, {})) {
    if (const auto found = context_->clients.find(id); found != context_->clients.end()) found->second->poll(now);
  }
}

void Proxy::wake_clients() {
  for (const auto& [id, client] : context_->clients) client->wake();
}

void Proxy::reap() {
  for (const std::uint64_t id : std::exchange(context_->closed, {})) context_->clients.erase(id);
  if (!on_drained_ || !context_->clients.empty()) return;
  // The nodes are first told that the last sessions have ended.
  context_->loop.post(std::exchange(on_drained_, nullptr));
}

}  // namespace redoubt::proxy
