#include "tests/sim/actors/clients.h"

#include <algorithm>

namespace redoubt::sim {
namespace {

constexpr Millis kLongestThought{40};
constexpr Millis kClientPatience{100};
constexpr const char* kAppendScript = "redis.call('APPEND', KEYS[1], ARGV[1]) return redis.call('GET', KEYS[1])";

}  // namespace

Clients::Clients(Fleet& fleet, Oracle& oracle) : fleet_(fleet), world_(fleet.world), oracle_(oracle) {
  oracle.watch.happened.connect(std::bind_front(&Clients::try_new_primary, this));
}

void Clients::start() {
  active_ = true;
  for (Client& client : clients_) move_on(client, client.turn);
}

bool Clients::wrote_every_key_since(Instant then) const { return std::ranges::min(last_write_) > then; }

NodeHost& Clients::route(Client& client, std::size_t key) {
  NodeHost*& host = client.routes[key];
  // A client may go on using a deposed primary. But it asks a sentinel again long before that node has left the group,
  // become a spare and joined another, where nothing in a plain request could tell it so.
  const Group* owner = oracle_.watch.owner_of(key);
  if (host != nullptr && owner != nullptr && !fleet_.scenario.clustered && Fleet::group_of(*host) != owner->name)
    host = nullptr;
  if (host == nullptr && world_.chance(0.8)) host = oracle_.watch.primary_of(oracle_.watch.owner_of(key));
  if (host != nullptr) return *host;
  const std::size_t group =
      fleet_.scenario.clustered ? world_.random.below(fleet_.scenario.groups) : key % fleet_.scenario.groups;
  return *(host = world_.any_of(fleet_.hosts_of(group)));
}

RespClient& Clients::connection_to(NodeHost& host) {
  std::list<RespClient>& open = connections_[host.name];
  open.remove_if([](const RespClient& connection) { return connection.is_closed(); });
  const auto free = std::ranges::find_if(open, &RespClient::is_free);
  return free != open.end() ? *free : open.emplace_back(fleet_.user.loop, host.address());
}

// The last reply holds the key's list.
std::vector<Words> Clients::requests_for(std::size_t key, const std::string& written) {
  const std::string& name = key_name(key);
  if (written.empty()) return {{"ROLE"}, {"GET", name}};
  if (world_.chance(0.02)) return {{"EVAL", kAppendScript, "1", name, written}};
  if (world_.chance(0.5)) return {{"MULTI"}, {"APPEND", name, written}, {"GET", name}, {"EXEC"}};
  return {{"APPEND", name, written}, {"GET", name}};
}

void Clients::move_on(Client& client, std::uint64_t turn) {
  if (client.turn != turn) return;
  ++client.turn;
  world_.after(world_.up_to(kLongestThought), [this, &client] { call(client); });
}

void Clients::call(Client& client) {
  if (!active_) return;
  const std::size_t key = world_.random.below(kKeys);
  const std::string written = world_.chance(0.6) ? token_of(++last_token_) : "";
  const std::uint64_t turn = client.turn;
  // An answer still counts after the client has stopped waiting for it.
  ask(route(client, key), key, written, [=, this, &client](bool served) {
    move_on(client, turn);
    if (!served) client.routes[key] = nullptr;
  });
  world_.after(kClientPatience, [=, this, &client] {
    if (client.turn == turn && world_.chance(0.5)) client.routes[key] = nullptr;
    move_on(client, turn);
  });
}

void Clients::ask(NodeHost& host, std::size_t key, const std::string& written, std::function<void(bool)> done) {
  const std::vector<Words> requests = requests_for(key, written);
  RespClient& connection = connection_to(host);
  const auto take = [=, this, &host, from = connection.local(), called = oracle_.on_call(),
                     began = world_.now()](const std::vector<resp::Value>& replies) {
    if (const auto refusal = std::ranges::find_if(replies, &resp::Value::is_error); refusal != replies.end()) {
      const bool has_run = requests.front().front() == "APPEND" && refusal != replies.begin();
      oracle_.on_refusal(key, has_run ? "" : written, refusal->text);
      return false;
    }
    if (replies.size() < requests.size()) return false;
    // Only a primary's reads are promised to be fresh. It closes its clients when it stops being one.
    if (written.empty() && replies.front().items.front().text != "master") return false;
    const resp::Value& last = replies.back();
    oracle_.on_return(key, written, called, last.items.empty() ? last.text : last.items.back().text, from);
    if (written.empty()) return true;
    last_write_[key] = std::max(last_write_[key], began);
    // Later, since that may discard this connection.
    world_.after({}, [=, this, &host] { read_at_other_primaries(host, key); });
    return true;
  };
  connection.send(requests, [take, done = std::move(done)](const std::vector<resp::Value>& replies) {
    const bool served = take(replies);
    if (done) done(served);
  });
}

void Clients::try_new_primary(const topology::Event& event) {
  if (!active_ || (event.kind != "failover" && event.kind != "switchover")) return;
  for (std::size_t key = 0; key < kKeys; ++key) {
    const Group* owner = oracle_.watch.owner_of(key);
    if (owner == nullptr || owner->name != event.group) continue;
    NodeHost& primary = *oracle_.watch.primary_of(owner);
    world_.after(world_.up_to(Millis(5) + 2 * fleet_.scenario.latency),
                 [this, &primary, key] { ask(primary, key, token_of(++last_token_)); });
    read_at_other_primaries(primary, key);
  }
}

void Clients::read_at_other_primaries(const NodeHost& written_at, std::size_t key) {
  for (NodeHost& host : fleet_.nodes) {
    const bool is_rival = &host != &written_at && Fleet::group_of(host) == Fleet::group_of(written_at);
    if (active_ && is_rival && host.is_up() && host.node().membership.role().is_primary()) ask(host, key, "");
  }
}

}  // namespace redoubt::sim
