#include "server/fleet/membership/fleet_links.h"

#include "server/engine/call.h"
#include "server/engine/client.h"
#include "server/engine/registry.h"
#include "server/fleet/membership/node_identity.h"
#include "server/net/listeners.h"
#include "server/net/tls_module.h"

namespace redoubt::server {
namespace {

Status open_link(Call& call) {
  return call.owner<FleetLinks>().open(call.client, TRY(control::parse_link_request(call.argv)));
}

constexpr Command kLinkCommands[] = {
    {.name = "redoubt|link",
     .arity = at_least(3),
     .flags = Flag::kNoAuth | Flag::kNoScript | Flag::kLoading | Flag::kStale | Flag::kNoMulti | Flag::kAllowBusy |
              Flag::kSkipMonitor | Flag::kSkipSlowlog | Flag::kHidden,
     .acl = Acl::kConnection,
     .handler = open_link,
     .summary = "Opens a link between Redoubt's programs."},
};

}  // namespace

FleetLinks::FleetLinks(Registry& registry, net::EventLoop& loop, net::Threads& threads, const NodeFacts& facts,
                       const Tls& tls, Listeners& listeners, const IdentityFile& identity,
                       const AofDiskCalls& disk_calls)
    : loop_(loop),
      facts_(facts),
      tls_(tls),
      identity_(identity),
      heartbeat_(registry, loop, threads, listeners, disk_calls) {
  registry.commands.add("server", kLinkCommands, this);
  registry.settings.add(
      {.name = "fleet-secret-file",
       .value = config::text(secret_file_),
       .help = "A file that holds the fleet secret, in place of REDOUBT_FLEET_SECRET. It is read again every second.",
       .startup_only = true});
  listeners.on_link = [this](auto& connection, const control::Greeting& greeting) -> Status {
    TRY(check(greeting));
    serve(std::move(connection), greeting);
    return {};
  };
}

void FleetLinks::start() {
  control::FleetSecret::Source source = or_throw(control::FleetSecret::read(secret_file_));
  if (source.values.empty()) return;
  secret_ = std::make_unique<control::FleetSecret>(loop_, std::move(source));
  heartbeat_.start_thread();
}

void FleetLinks::warn_if_plain() const { tls_.links().warn_if_fleet_is_plain(facts_.port); }

control::Credentials FleetLinks::credentials() const {
  const topology::Member& self = identity_.self();
  return {secret_.get(), {control::Program::kNode, identity_.get().fleet, self.node.text, self.run}, tls_.for_fleet()};
}

Status FleetLinks::open(Client& client, control::Greeting greeting) {
  TRY(check(greeting));
  if (!client.connected()) return error("ERR a link needs a connection");
  client.hand_over([this, greeting = std::move(greeting)](auto connection) { serve(std::move(connection), greeting); });
  return {};
}

Status FleetLinks::check(const control::Greeting& greeting) const {
  if (!secret_) return error("ERR this node has no fleet secret: see REDOUBT_FLEET_SECRET");
  if (Heartbeat::serves(greeting.purpose) || acceptors_.contains(greeting.purpose)) return {};
  return error("ERR this node serves no such link");
}

void FleetLinks::serve(std::unique_ptr<net::Connection> connection, const control::Greeting& greeting) {
  if (Heartbeat::serves(greeting.purpose)) {
    return heartbeat_.serve(std::move(connection), greeting, credentials());
  }
  const auto place = handshakes_.emplace(handshakes_.end());
  *place = control::Handshake::accept(loop_, std::move(connection), greeting, credentials(),
                                      [this, place](Result<control::Handshake::Opened, net::Disconnect> opened) {
                                        handshakes_.erase(place);
                                        if (!opened) return;
                                        const Acceptor& acceptor = acceptors_.at(opened->purpose);
                                        acceptor(opened.take());
                                      });
}

}  // namespace redoubt::server
