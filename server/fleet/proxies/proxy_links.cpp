#include "server/fleet/proxies/proxy_links.h"

#include <algorithm>

#include "common/base/log.h"
#include "common/tunnel/greeting.h"
#include "server/engine/clients.h"
#include "server/engine/registry.h"
#include "server/engine/ticker.h"
#include "server/features/access/access.h"
#include "server/fleet/membership/membership.h"
#include "server/fleet/proxies/sessions.h"
#include "server/net/listeners.h"

namespace redoubt::server {
namespace {

constexpr std::size_t kMostProxies = 4096;
constexpr Seconds kLongestProxySilence{20};  // A proxy sends a notice each second.

std::string_view container_of(const Command& command) { return command.name.substr(0, command.name.find('|')); }

std::optional<Error> reason_to_bar(const Command& command) {
  constexpr std::string_view kOfClusters[] = {"cluster", "asking", "readonly", "readwrite"};
  // They concern one node, take the connection over, or could not be sent again safely.
  constexpr std::string_view kOfOneNode[] = {"shutdown", "replicaof", "slaveof", "failover", "sync",
                                             "psync",    "replconf",  "migrate", "redoubt"};
  const std::string_view name = container_of(command);
  if (std::ranges::count(kOfClusters, name) > 0) return error("ERR This instance has cluster support disabled");
  if (command.name == "redoubt|session") return std::nullopt;
  if (std::ranges::count(kOfOneNode, name) == 0 && command.name != "client|reply") return std::nullopt;
  return error("ERR '{}' is not available through a proxy: send it to a node", command.name);
}

// A renamed command is left out, since the welcome comes before any login.
std::vector<tunnel::CommandFacts> facts_of(const CommandTable& commands) {
  std::vector<tunnel::CommandFacts> all;
  for (const CommandTable::Entry& entry : commands.entries()) {
    const Command& command = entry.command;
    const std::string_view name[] = {container_of(command)};
    if (name[0] == "redoubt" || commands.find(name) != commands.find_original(name)) continue;
    all.push_back({.name = std::string(command.name),
                   .arity = command.arity,
                   .first_key = command.keys.first,
                   .may_write = command.has(Flag::kWrite | Flag::kMayReplicate),
                   .only_reads = command.has(Flag::kReadOnly),
                   .in_transactions = !command.has(Flag::kNoMulti)});
  }
  return all;
}

bool is_resume(Argv argv) { return argv.size() == 7 && equals_ignore_case(argv[2], "resume"); }

Status step_session(Call& call) {
  ProxiedClient* client = ProxiedClient::of(call.client);
  if (client == nullptr) return error("ERR only a proxy has sessions");
  const bool opens = call.argv.size() == 4 && equals_ignore_case(call.argv[2], "open");
  call.args.next();
  const std::optional<SessionId> id = parse_session_id(call.args.next());
  if (!id || !(opens || is_resume(call.argv))) return syntax_error();
  if (opens) {
    TRY(client->open_session(*id));
    call.reply.ok();
    return {};
  }
  Resumption claim;
  for (std::uint64_t* field : {&claim.link, &claim.last_write, &claim.answered}) {
    *field = static_cast<std::uint64_t>(TRY(call.args.integer_in(0, INT64_MAX)));
  }
  return client->resume_session(*id, claim);
}

// A resume that has writes' replies to give needs the holders that those writes did.
Flag session_flags(const Command& command, const Client&, Argv argv) {
  const std::optional<SessionId> id = is_resume(argv) ? parse_session_id(argv[3]) : std::nullopt;
  if (!id) return command.flags | Flag::kWrite;
  const std::shared_ptr<Session> session = command.owner.as<ProxyLinks>().sessions().table().find(*id);
  const bool has_replies = session && std::cmp_greater(session->last(), parse_integer(argv[6]).value_or(0));
  return command.flags | (has_replies ? Flag::kWrite : Flag::kReadOnly);
}

constexpr Flag kOfProxies =
    Flag::kNoAuth | Flag::kNoScript | Flag::kNoMulti | Flag::kSkipMonitor | Flag::kSkipSlowlog | Flag::kHidden;

constexpr Command kProxyCommands[] = {
    {.name = "redoubt|proxy",
     .arity = at_least(4),
     .flags = kOfProxies | Flag::kLoading | Flag::kStale | Flag::kAllowBusy,
     .acl = Acl::kConnection,
     .handler = [](Call& call) { return call.owner<ProxyLinks>().welcome(call); },
     .summary = "Opens a proxy's link."},
    {.name = "redoubt|session",
     .arity = at_least(4),
     .flags = kOfProxies,
     .acl = Acl::kConnection,
     .handler = step_session,
     .flags_of_call = session_flags,
     .summary = "Opens or resumes the session of a proxy's client."},
};

std::uint64_t last_loss_in_cluster(const topology::Group* group) {
  if (group == nullptr || group->losses.empty() || (group->cluster.empty() && group->former_cluster.empty())) return 0;
  return topology::number(group->losses.back().epoch);
}

}  // namespace

ProxyLinks::ProxyLinks(Registry& registry, net::Scheduler& scheduler, Ticker& ticker, Listeners& listeners,
                       Membership& membership, const ProxiedClient::Services& services)
    : commands_(registry.commands),
      scheduler_(scheduler),
      ticker_(ticker),
      listeners_(listeners),
      membership_(membership),
      services_(services) {
  registry.commands.add("server", kProxyCommands, this);
  registry.info.add("Clients", [this](InfoWriter& info) {
    info.field("connected_proxies", links_.size());
    for (std::size_t index = 0; const Link& link : links_) {
      info.field(fmt::format("proxy{}", index++),
                 fmt::format("name={},addr={},channels={}", link.label, to_string(link.channels->link().remote()),
                             link.channels->channels()));
    }
  });
  ticker.tick.connect([this] { tick(); });
  services_.clients.closed.connect([](Client& client) {
    if (ProxiedClient* proxied = ProxiedClient::of(client)) proxied->on_closed();
  });
  membership.role_ending.connect([this] {
    ++roles_ended_;
    links_.clear();
    services_.clients.for_each([](Client& client) {
      if (client.is_proxied()) client.interrupt();
    });
  });
}

Status ProxyLinks::welcome(Call& call) {
  if (const std::string_view version = call.args.next(); version != tunnel::kVersion) {
    return error("ERR this node speaks version {} to proxies", tunnel::kVersion);
  }
  const std::string label(call.args.next());
  if (!tunnel::is_label(label) || !call.client.connected()) return syntax_error();
  if (links_.size() >= kMostProxies) return error("ERR this node has {} proxies", kMostProxies);
  const Role& role = membership_.role();
  if (role.kind == control::NodeRole::kNone) return error("MASTERDOWN it has no role in a group");
  tunnel::write_welcome(call.reply, {.is_primary = role.is_primary(),
                                     .group_id = topology::group_id(membership_.fleet(), *membership_.group()).text,
                                     .epoch = topology::number(role.epoch),
                                     .needs_login = services_.access.needs_login(),
                                     .commands = facts_of(commands_),
                                     .last_loss = last_loss_in_cluster(membership_.group())});
  call.client.hand_over([this, label, roles_ended = roles_ended_](std::unique_ptr<net::Connection> connection) {
    if (roles_ended == roles_ended_) serve(label, std::move(connection));
  });
  return {};
}

void ProxyLinks::serve(std::string label, std::unique_ptr<net::Connection> connection) {
  if (barred_.empty()) {
    barred_.resize(commands_.entries().size());
    for (const CommandTable::Entry& entry : commands_.entries())
      barred_[entry.command.id] = reason_to_bar(entry.command);
  }
  const auto link = links_.insert(links_.end(), {.label = std::move(label)});
  link->channels = std::make_unique<tunnel::Multiplexer>(
      scheduler_, std::move(connection),
      tunnel::Multiplexer::Handlers{.on_open = std::bind_front(&ProxyLinks::accept, this),
                                    .on_notice = [this, link](std::string_view) { notify(*link); },
                                    .on_close = [this, link](const net::Disconnect&) { links_.erase(link); }});
}

void ProxyLinks::accept(std::unique_ptr<tunnel::Channel> channel, std::string_view text) {
  const std::optional<tunnel::ChannelDetails> details = tunnel::read_channel_details(text);
  if (!details) return;
  // Nothing vouches for a proxy. One on this machine could pass for local anyway, so what it says can only lose trust.
  if (!details->remote.host.empty()) {
    channel->set_remote(is_loopback(channel->remote()) ? details->remote
                                                       : net::Address{channel->remote().host, details->remote.port});
  }
  tunnel::Channel& kept = *channel;
  std::unique_ptr<net::Connection> connection = std::move(channel);
  const Result<Client*> accepted = listeners_.accept_channel(connection);
  if (!accepted) {
    kept.write(tunnel::FrameHeader(tunnel::FrameKind::kFarewell, accepted.error().message.size()).view());
    return kept.write(accepted.error().message);
  }
  Client& client = **accepted;
  client.shown_id = ClientId{details->client_id};
  client.proxy = std::make_unique<ProxiedClient>(services_, barred_, client, kept);
}

void ProxyLinks::notify(Link& link) const {
  link.channels->notify(services_.access.needs_login() ? tunnel::kLoginNeeded : tunnel::kNoLoginNeeded);
}

// Silence is counted in ticks, so that this node's own stalls do not count.
void ProxyLinks::tick() {
  const bool needs_login = services_.access.needs_login();
  const bool has_news = std::exchange(needed_login_, needs_login) != needs_login;
  links_.remove_if([&](Link& link) {
    if (has_news) notify(link);
    const std::uint64_t heard = link.channels->bytes_received();
    link.silent_ticks = std::exchange(link.bytes_heard, heard) == heard ? link.silent_ticks + 1 : 0;
    if (link.silent_ticks <= kLongestProxySilence.count() * ticker_.hz()) return false;
    log::warn("closing the link of proxy {}: it has been silent for {} s", link.label, kLongestProxySilence.count());
    return true;
  });
}

}  // namespace redoubt::server
