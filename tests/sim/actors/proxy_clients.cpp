#include "tests/sim/actors/proxy_clients.h"

#include <algorithm>

#include "common/resp/writer.h"

namespace redoubt::sim {
namespace {

constexpr std::size_t kApplications = 3;
constexpr Millis kLongestPause{80};
constexpr std::size_t kMostUnanswered = 16;

}  // namespace

ProxyClients::ProxyClients(Fleet& fleet, Oracle& oracle)
    : fleet_(fleet), world_(fleet.world), oracle_(oracle), ledger_(fleet, oracle) {
  for (std::size_t index = 0; index < kApplications && !fleet.proxies.empty(); ++index) {
    applications_.push_back({fleet.proxies[index % fleet.proxies.size()]});
  }
}

void ProxyClients::start() {
  active_ = true;
  for (Application& application : applications_) act(application);
}

void ProxyClients::stop() {
  active_ = false;
  for (Application& application : applications_) {
    if (!application.conversation) continue;
    for (const std::size_t key : application.proxy.keys) {
      application.planned.push_back({"GET", key_name(key)});
      application.planned.push_back({"LRANGE", queue_name(key), "0", "-1"});
    }
    send(application, application.planned.size());
  }
}

std::string ProxyClients::who_has_not_written_since(Instant then) const {
  for (const Application& application : applications_) {
    if (application.conversation && application.conversation->wrote_since(then)) continue;
    const bool waits = application.conversation && application.conversation->unanswered() > 0;
    return waits ? application.conversation->describe_wait() : application.proxy.name + " takes no writes";
  }
  return "";
}

std::string ProxyClients::who_waits() const {
  for (const Application& application : applications_) {
    if (application.conversation && application.conversation->unanswered() > 0) {
      return application.conversation->describe_wait();
    }
  }
  return "";
}

void ProxyClients::act(Application& application) {
  if (!active_) return;
  world_.after(world_.up_to(kLongestPause), [this, &application] { act(application); });
  if (!application.conversation) return connect(application);
  const Conversation& conversation = *application.conversation;
  // After a power cut, only TCP's keepalive would tell.
  const double odds = conversation.has_lost_its_proxy() ? 0.1 : hangs_up_ ? 0.003 : 0;
  if (world_.chance(odds) || conversation.is_short_of_tokens()) return disconnect(application);
  if (conversation.unanswered() >= kMostUnanswered) return;
  if (application.planned.empty()) {
    for (std::uint64_t count = 1 + world_.random.below(5); count > 0; --count) plan(application);
  }
  const std::size_t all = application.planned.size();
  send(application, world_.chance(0.7) ? all : 1 + world_.random.below(all));
}

void ProxyClients::connect(Application& application) {
  if (application.proxy.serving() == nullptr) return;
  const auto read = [this, &application] {
    while (const std::optional<resp::Value> reply = resp::take_value(application.connection->input()).take()) {
      application.conversation->on_reply(*reply);
      if (!world_.violation().empty()) return;
    }
  };
  const auto closed = [this, &application](const net::Disconnect&) {
    application.conversation->on_close();
    disconnect(application);
  };
  application.connection = fleet_.user.loop.dial(application.proxy.address(), {.on_data = read, .on_close = closed});
  application.conversation.emplace(world_, oracle_, ledger_, application.proxy, connections_++,
                                   application.connection->local().port);
  world_.trace("client {} connects to {} from port {}", application.conversation->name(), application.proxy.name,
               application.connection->local().port);
}

void ProxyClients::disconnect(Application& application) {
  world_.trace("client {} hangs up", application.conversation->name());
  application.connection.reset();
  application.conversation.reset();
  application.planned.clear();
}

void ProxyClients::send(Application& application, std::size_t count) {
  std::string bytes;
  for (; count > 0; --count, application.planned.pop_front()) {
    Request& words = application.planned.front();
    bytes += resp::encode_request(std::vector<std::string_view>(words.begin(), words.end()));
    application.conversation->on_request(std::move(words));
  }
  application.connection->write(bytes);
}

std::vector<std::size_t> ProxyClients::some_keys(const Application& application) {
  std::vector<std::size_t> keys(1 + world_.random.below(4));
  for (std::size_t& key : keys) key = world_.any_of(application.proxy.keys);
  return keys;
}

ProxyClients::Request ProxyClients::cell_request(Application& application) {
  Request request{world_.any_of(std::array{"MSET", "MSET", "MGET", "DEL", "EXISTS"})};
  for (const std::size_t key : some_keys(application)) {
    request.push_back(cell_name(key, application.conversation->name()));
    if (request[0] == "MSET") request.push_back(application.conversation->next_token());
  }
  return request;
}

void ProxyClients::plan_transaction(Application& application, std::size_t key) {
  std::deque<Request>& planned = application.planned;
  const std::string& name = key_name(key);
  const bool watches = world_.chance(0.5);
  if (watches) planned.insert(planned.end(), {{"WATCH", name}, {"GET", name}});
  planned.insert(planned.end(), {{"MULTI"}, {"APPEND", name, application.conversation->next_token()}, {"GET", name}});
  if (world_.chance(0.3)) planned.push_back({"RPUSH", queue_name(key), application.conversation->next_token()});
  planned.push_back({"EXEC"});
}

void ProxyClients::plan(Application& application) {
  std::deque<Request>& planned = application.planned;
  const Scenario& scenario = fleet_.scenario;
  const auto token = [&] { return application.conversation->next_token(); };
  const std::size_t key = world_.any_of(application.proxy.keys);
  const std::uint64_t roll = world_.random.below(100);
  if (roll < 24) {
    planned.push_back({"APPEND", key_name(key), token()});
  } else if (roll < 28) {
    planned.push_back({"EVAL", Conversation::kScript, "1", key_name(key), token()});
  } else if (roll < 40) {
    plan_transaction(application, key);
  } else if (roll < 46) {
    planned.push_back({"RPUSH", queue_name(key), token()});
  } else if (roll < 52) {
    planned.push_back({"BLPOP", queue_name(key), world_.any_of(std::array{"0.01", "0.05", "0.3"})});
  } else if (roll < 54) {
    planned.push_back({"LRANGE", queue_name(key), "0", "-1"});
  } else if (roll < 55) {
    planned.push_back({"HELLO", world_.chance(0.5) ? "2" : "3"});
  } else if (roll < 60) {
    Request& request = planned.emplace_back(Request{"MGET"});
    for (const std::size_t each : some_keys(application)) request.push_back(key_name(each));
  } else if (roll < 65 && scenario.clustered) {
    planned.push_back(world_.chance(0.5) ? Request{"DBSIZE"} : Request{"KEYS", "*"});
  } else if (roll < 78 && !scenario.limits_memory) {  // Each connection's cells are more keys.
    const bool selects = roll < 63;
    if (selects) planned.push_back({"SELECT", "1"});
    planned.push_back(cell_request(application));
    if (selects) planned.push_back({"SELECT", "0"});
  } else {
    planned.push_back({"GET", key_name(key)});
  }
}

}  // namespace redoubt::sim
