#include "server/fleet/search/search_fan_out.h"

#include <algorithm>

#include "server/engine/call.h"
#include "server/engine/client.h"
#include "server/engine/dispatcher.h"
#include "server/features/search/search.h"
#include "server/fleet/cluster/cluster.h"
#include "server/fleet/membership/membership.h"

namespace redoubt::server {
namespace {

constexpr std::string_view kPurpose = "search";
constexpr Millis kShardTimeout{10'000};
constexpr std::size_t kKeptBufferBytes = 64 * 1024;

resp::Value error_value(std::string text) { return {.type = resp::Value::Type::kError, .text = std::move(text)}; }

void send_bulk(const std::weak_ptr<net::Connection>& asker, std::string_view bytes) {
  ByteBuffer out;
  resp::Writer(out).bulk(bytes);
  if (const auto connection = asker.lock()) connection->write(out.view());
}

}  // namespace

struct SearchFanOut::Gathering {
  Client* client;  // Null once it has stopped waiting.
  Merge merge;
  std::size_t expected;
  std::vector<resp::Value> parts;
};

SearchFanOut::SearchFanOut(net::EventLoop& loop, Clients& clients, Dispatcher& dispatcher, Search& search,
                           Membership& membership, const Cluster& cluster)
    : loop_(loop),
      clients_(clients),
      dispatcher_(dispatcher),
      membership_(membership),
      cluster_(cluster),
      retry_(loop, [this] { serve_postponed(); }) {
  search.fan_out = this;
}

void SearchFanOut::start() {
  membership_.accept_links(std::string(kPurpose), [this](auto opened) { receive(std::move(opened)); });
  dispatcher_.reconsidering.connect([this] {
    if (!postponed_.empty()) retry_.soon();
  });
}

bool SearchFanOut::is_needed(const Call& call) const {
  const ClusterMap* map = cluster_.map();
  return map != nullptr && (map->strict() || map->own().slots.empty()) && !call.is_replayed() && !is_part(call);
}

Status SearchFanOut::ask_all(Call& call, Merge merge) {
  if (!call.may_block()) {
    return error("ERR {} asks every group of the cluster, so it cannot run in MULTI or a script",
                 to_upper(call.command.name));
  }
  const auto gathering = std::make_shared<Gathering>(Gathering{&call.client, std::move(merge), 0});
  for (const MapShard& shard : cluster_.map()->shards()) {
    if (shard.slots.empty() && !call.command.has(Flag::kWrite)) continue;
    const std::string slots = to_string(shard.slots);
    std::vector<std::string_view> words{slots, call.reply.resp3() ? "3" : "2", call.command.name};
    words.insert(words.end(), call.argv.begin() + 1, call.argv.end());
    ++gathering->expected;
    ask(shard, resp::encode_request(words), gathering);
  }
  call.client.suspend(
      {.timeout = kShardTimeout,
       .on_timeout = [](resp::Writer& reply) { reply.error("TRYAGAIN a group did not answer in time"); },
       .on_end =
           [this, gathering] {
             gathering->client = nullptr;
             links_.remove_if([&](const Link& link) { return link.gathering == gathering; });
           }});
  return {};
}

void SearchFanOut::ask(const MapShard& shard, std::string request, const std::shared_ptr<Gathering>& gathering) {
  const MapNode& node = shard.primary();
  auto link =
      std::ranges::find_if(links_, [&](const Link& each) { return !each.gathering && each.member == node.member; });
  if (link == links_.end()) link = links_.insert(links_.end(), {.member = node.member});
  link->gathering = gathering;
  link->group = shard.group;
  if (link->connection) return link->connection->write(request);
  const auto opened = [this, link,
                       request = std::move(request)](Result<control::Handshake::Opened, net::Disconnect> made) {
    if (!made || made->peer.member().node != link->member.node) return fail(link);
    link->connection = std::move(made->connection);
    link->connection->start({.on_data = [this, link] { read_answer(link); },
                             .on_close = [this, link](const net::Disconnect&) { fail(link); }});
    link->connection->write(request);
  };
  link->handshake = control::Handshake::dial(loop_, node.address, kPurpose, membership_.credentials(), opened);
}

void SearchFanOut::add_part(const std::shared_ptr<Gathering>& gathering, resp::Value part) {
  gathering->parts.push_back(std::move(part));
  if (gathering->parts.size() < gathering->expected) return;
  // Later, because resuming the client removes links, and the caller is still using one.
  loop_.post([gathering] {
    if (gathering->client == nullptr) return;
    gathering->client->resume([&](resp::Writer& reply) { gathering->merge(gathering->parts, reply); });
  });
}

void SearchFanOut::read_answer(Links::iterator link) {
  Result<std::optional<resp::Value>> wrapped = resp::take_value(link->connection->input());
  if (!wrapped || !link->gathering) return fail(link);
  const std::optional<resp::Value> whole = wrapped.take();
  if (!whole) return;
  link->connection->input().clear(kKeptBufferBytes);
  std::string_view bytes = whole->text;
  Result<std::optional<resp::Value>> part = resp::take_value(bytes);
  if (!part) return fail(link);
  add_part(std::exchange(link->gathering, nullptr),
           part.take().value_or(error_value("ERR a group's answer is cut short")));
}

void SearchFanOut::fail(Links::iterator link) {
  if (link->gathering) {
    add_part(link->gathering, error_value(fmt::format("TRYAGAIN group {} cannot be reached", link->group)));
  }
  links_.erase(link);
}

void SearchFanOut::receive(control::Handshake::Opened opened) {
  const auto asker = askers_.insert(askers_.end(), std::move(opened.connection));
  const auto on_data = [this, asker] {
    Result<std::optional<resp::Value>> taken = resp::take_value((*asker)->input());
    if (!taken) return void(askers_.erase(asker));
    std::optional<resp::Value> request = taken.take();
    if (!request) return;
    if (request->items.size() < 3) return void(askers_.erase(asker));
    serve(*request, *asker);
  };
  (*asker)->start({.on_data = on_data, .on_close = [this, asker](const net::Disconnect&) { askers_.erase(asker); }});
}

void SearchFanOut::serve(const resp::Value& request, const std::weak_ptr<net::Connection>& asker) {
  // If each group owns what the asker thinks it does, every slot is searched exactly once.
  const ClusterMap* map = cluster_.map();
  if (map == nullptr || !membership_.role().is_primary() || to_string(map->own().slots) != request.items[0].text) {
    return send_bulk(asker, "-TRYAGAIN the cluster is changing\r\n");
  }
  std::vector<std::string_view> argv;
  for (const resp::Value& word : std::span(request.items).subspan(2)) argv.emplace_back(word.text);
  Client client(clients_, Origin::kUser);
  if (const auto connection = asker.lock()) client.remote = connection->remote();
  if (request.items[1].text == "3") client.reply().set_protocol(resp::Protocol::kResp3);
  serving_ = &client;
  const Dispatcher::Outcome outcome = dispatcher_.execute(client, argv);
  serving_ = nullptr;
  if (outcome == Dispatcher::Outcome::kPostponed) {
    // An asker that has given up has closed its link.
    std::erase_if(postponed_, [](const auto& each) { return each.second.expired(); });
    postponed_.emplace_back(request, asker);
    return;
  }
  // Like any reply, it must not show a write that a failover could undo.
  membership_.when_replicated(
      [asker, answer = std::string(client.output().view())](topology::Position) { send_bulk(asker, answer); });
}

void SearchFanOut::serve_postponed() {
  for (const auto& [request, asker] : std::exchange(postponed_, {})) {
    if (!asker.expired()) serve(request, asker);
  }
}

}  // namespace redoubt::server
