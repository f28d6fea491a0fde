#include "clusterd/sources/locator.h"

#include <algorithm>
#include <memory>
#include <set>

#include "common/base/text.h"

namespace redoubt::clusterd::sources {
namespace {

using topology::OutsideSource;

constexpr std::size_t kClusterNodesAsked = 3;

// Keeps the newest of several servers' maps, or else the first failure.
class Answers {
 public:
  void add(const net::Address& from, Result<SourceMap> map) {
    if (map && (!newest_ || map->epochs > newest_->epochs)) newest_ = map.take();
    if (!map && failure_.empty()) failure_ = fmt::format("{}: {}", to_string(from), map.error().message);
  }
  Result<SourceMap> result() const { return newest_ ? Result<SourceMap>(*newest_) : Error{failure_}; }

 private:
  std::optional<SourceMap> newest_;
  std::string failure_;
};

std::vector<net::Address> addresses_in(const Reply& instances) {
  std::vector<net::Address> addresses;
  if (!instances) return addresses;
  for (const resp::Value& each : instances->items) {
    if (const auto address = net::address_from(field_in(each, "ip"), field_in(each, "port")))
      addresses.push_back(*address);
  }
  std::ranges::sort(addresses);
  return addresses;
}

struct SentinelAnswer {
  Reply primary = Error{};
  Reply details = Error{};
  Reply replicas = Error{};
  Reply sentinels = Error{};

  Result<SourceMap> map(const topology::SourceSentinels& named) const {
    if (!primary) return primary.error();
    const auto address =
        primary->items.size() == 2 ? net::address_from(primary->items[0].text, primary->items[1].text) : std::nullopt;
    if (!address) return error("it knows no primary named {}", quote(named.name));
    SourceMap map{.shards = {{*address, addresses_in(replicas), SlotSet::all()}}};
    std::erase(map.shards[0].replicas, *address);
    std::set<net::Address> all(named.addresses.begin(), named.addresses.end());
    for (const net::Address& other : addresses_in(sentinels)) all.insert(other);
    map.sentinels.assign(all.begin(), all.end());
    if (!details) return map;
    const bool sees_it = field_in(*details, "flags").find("s_down") == std::string::npos;
    map.epochs = {parse_integer(field_in(*details, "config-epoch")).value_or(0), sees_it ? 1 : 0};
    return map;
  }
};

void ask_sentinels(const Services& services, const OutsideSource& source, const Located& done) {
  const topology::SourceSentinels& named = *source.sentinels;
  const auto answers = std::make_shared<std::vector<SentinelAnswer>>(named.addresses.size());
  Round round(services);
  for (std::size_t i = 0; i < named.addresses.size(); ++i) {
    const auto ask = [&](std::string subcommand, Reply& into) {
      round.ask(sentinel_of(source, named.addresses[i]), {"SENTINEL", std::move(subcommand), named.name},
                [&into](Reply reply) { into = std::move(reply); });
    };
    // The epoch first: during a failover it must not be newer than the address.
    ask("MASTER", (*answers)[i].details);
    ask("GET-MASTER-ADDR-BY-NAME", (*answers)[i].primary);
    ask("SLAVES", (*answers)[i].replicas);
    ask("SENTINELS", (*answers)[i].sentinels);
  }
  round.finish([answers, named, done] {
    if (named.addresses.empty())
      return done(error("this fleet's sentinels supervise no stock group named {}", quote(named.name)));
    Answers all;
    for (std::size_t i = 0; i < answers->size(); ++i) all.add(named.addresses[i], (*answers)[i].map(named));
    done(all.result());
  });
}

void ask_cluster(const Services& services, const std::vector<OutsideSource>& shards, const Located& done) {
  std::set<net::Address> known;
  for (const OutsideSource& shard : shards) {
    known.insert(shard.address);
    known.insert(shard.peers.begin(), shard.peers.end());
  }
  // A server that has since joined another cluster knows none of the others.
  const auto is_same_cluster = [known](const SourceMap& map) {
    std::size_t shared = 0;
    for (const OutsideShard& shard : map.shards) {
      shared += known.count(shard.primary);
      for (const net::Address& replica : shard.replicas) shared += known.count(replica);
    }
    return shared >= 2 || known.size() <= 2;
  };
  std::vector<net::Address> candidates(known.begin(), known.end());
  const auto answers = std::make_shared<Answers>();
  Round round(services);
  for (std::size_t asked = 0; asked < kClusterNodesAsked && !candidates.empty(); ++asked) {
    const auto chosen = candidates.begin() + static_cast<std::ptrdiff_t>(services.entropy.seed() % candidates.size());
    round.ask({*chosen, shards.front().login}, {"CLUSTER", "NODES"}, [=, address = *chosen](const Reply& reply) {
      Result<SourceMap> map = reply ? parse_cluster_nodes(reply->text, address) : reply.error();
      answers->add(address, !map || is_same_cluster(*map) ? std::move(map) : error("it has left the cluster"));
    });
    candidates.erase(chosen);
  }
  round.finish([answers, done] { done(answers->result()); });
}

Result<SourceMap> map_of_group(const Reply& reply, const topology::GroupId& expected) {
  if (!reply) return reply.error();
  const ServerInfo info = parse_server_info(reply->text);
  if (info.group_nodes.empty() || (!expected.empty() && info.group_id != expected.text))
    return error("it is not in that group");
  OutsideShard shard{info.group_nodes.front(), {info.group_nodes.begin() + 1, info.group_nodes.end()}, SlotSet::all()};
  std::ranges::sort(shard.replicas);
  return SourceMap{.shards = {std::move(shard)}, .group = {info.group_id}, .epochs = {info.group_epoch, 0}};
}

// A Redoubt node knows its group's primary. Any other server stands for itself.
void ask_servers(const Services& services, const OutsideSource& source, const Located& done) {
  std::vector<net::Address> servers = source.group.empty() ? std::vector<net::Address>() : source.peers;
  servers.push_back(source.address);
  const auto answers = std::make_shared<Answers>();
  Round round(services);
  for (const net::Address& address : servers) {
    round.ask({address, source.login}, {"INFO", "replication"},
              [answers, address, group = source.group](const Reply& reply) {
                answers->add(address, map_of_group(reply, group));
              });
  }
  round.finish([answers, source, done] {
    const Result<SourceMap> map = answers->result();
    done(map || !source.group.empty() ? map : SourceMap{.shards = {{source.address, {}, SlotSet::all()}}});
  });
}

}  // namespace

void locate(const Services& services, const std::vector<OutsideSource>& shards, Located done) {
  const OutsideSource& source = shards.front();
  if (const topology::Group* stock = supervised_group(services.fleet.topology(), source)) {
    OutsideShard shard{stock->primary_node().address, {}, SlotSet::all()};
    for (const topology::Node& node : stock->nodes) {
      if (node.id != stock->primary.node) shard.replicas.push_back(node.address);
    }
    return services.later(Millis(0), [shard, done = std::move(done)] { done(SourceMap{.shards = {shard}}); });
  }
  if (source.sentinels) return ask_sentinels(services, source, done);
  source.is_shard ? ask_cluster(services, shards, done) : ask_servers(services, source, done);
}

std::vector<OutsideSource> sources_of(const std::vector<const topology::Group*>& groups) {
  std::vector<OutsideSource> sources;
  for (const topology::Group* group : groups) {
    if (group->source) {
      sources.push_back(*group->source);
    } else if (group->former_source) {
      sources.push_back(group->former_source->source);
    }
  }
  return sources;
}

Server sentinel_of(const OutsideSource& source, const net::Address& sentinel) {
  return {sentinel, source.sentinels && source.sentinels->login ? *source.sentinels->login : source.login};
}

}  // namespace redoubt::clusterd::sources
