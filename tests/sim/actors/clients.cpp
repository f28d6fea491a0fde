#include "tests/sim/actors/clients.h"

#include <algorithm>

namespace redoubt::sim {
namespace {

constexpr Millis kLongestThought{40};
constexpr Millis kClientPatience{100};
constexpr const char* kAppendScript = "redis.call('APPEND', KEYS[1], ARGV[1]) return redis.call('GET', KEYS[1])";

}  // namespace

void Clients::start() {
  active_ = true;
  for (Client& client : clients_) move_on(client, client.turn);
}

bool Clients::wrote_every_key_since(Instant then) const { return std::ranges::min(last_write_) > then; }

NodeHost& Clients::route(Client& client, std::size_t key) {
  NodeHost*& host = client.routes[key];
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
  const std::vector<Words> requests = requests_for(key, written);
  const std::uint64_t turn = client.turn;
  RespClient& connection = connection_to(route(client, key));

  // An answer still counts after the client has stopped waiting for it.
  connection.send(requests, [=, this, &client, from = connection.local(), called = oracle_.on_call(),
                             began = world_.now()](std::vector<resp::Value> replies) {
    move_on(client, turn);
    const auto refusal = std::ranges::find_if(replies, &resp::Value::is_error);
    if (replies.size() < requests.size() || refusal != replies.end()) {
      client.routes[key] = nullptr;
      if (refusal == replies.end()) return;
      const bool has_run = requests.front().front() == "APPEND" && refusal != replies.begin();
      return oracle_.on_refusal(key, has_run ? "" : written, refusal->text);
    }
    // Only a primary's reads are promised to be fresh. It closes its clients when it stops being one.
    if (written.empty() && replies.front().items.front().text != "master") return void(client.routes[key] = nullptr);
    const resp::Value& last = replies.back();
    oracle_.on_return(key, written, called, last.items.empty() ? last.text : last.items.back().text, from);
    if (!written.empty()) last_write_[key] = std::max(last_write_[key], began);
  });
  world_.after(kClientPatience, [=, this, &client] {
    if (client.turn == turn && world_.chance(0.5)) client.routes[key] = nullptr;
    move_on(client, turn);
  });
}

}  // namespace redoubt::sim
