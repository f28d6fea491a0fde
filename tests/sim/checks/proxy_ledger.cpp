#include "tests/sim/checks/proxy_ledger.h"

#include <algorithm>

#include "server/engine/call.h"
#include "server/engine/client.h"

namespace redoubt::sim {

std::string queue_name(std::size_t key) { return fmt::format("{{{}}}queue", key_name(key)); }
std::string cell_name(std::size_t key, std::string_view owner) { return fmt::format("{{{}}}{}", key_name(key), owner); }

std::optional<std::size_t> key_named(std::string_view name) {
  for (std::size_t key = 0; key < kKeys; ++key) {
    if (name == key_name(key)) return key;
  }
  return std::nullopt;
}

ProxyLedger::ProxyLedger(Fleet& fleet, Oracle& oracle) : fleet_(fleet), oracle_(oracle) {
  if (fleet.proxies.empty()) return;
  for (NodeHost& host : fleet.nodes) host.wired.connect([this, &host](server::Node& node) { watch_node(host, node); });
}

void ProxyLedger::watch_node(const NodeHost& host, server::Node& node) {
  for (const char* name : {"append", "get", "mget"}) {
    intercept(node, name, [this, &host](server::Call& call, const Handler& usual) {
      Status status = usual(call);
      if (!call.client.is_proxied() && call.client.origin != server::Origin::kScript) return status;
      if (call.command.name == "append") oracle_.on_proxied_run(call.argv[2]);
      const std::optional<Oracle::Answer> answer = oracle_.circumstances_of(host);
      for (const std::string_view word : call.argv) {
        const std::optional<std::size_t> key = key_named(word);
        if (key && answer) served_[*key].push_back({std::string(host.value_of(word)), *answer});
      }
      return status;
    });
  }
  intercept(node, "redoubt|session", [this, &host](server::Call& call, const Handler& usual) {
    if (const auto answer = oracle_.circumstances_of(host)) {
      sessions_[call.client.remote.port].push_back(answer->answered_in);
    }
    return usual(call);
  });
}

const ProxyLedger::Served* ProxyLedger::find_served(std::size_t key, Instant since,
                                                    const std::function<bool(std::string_view)>& suits) const {
  const Served* found = nullptr;
  for (auto each = served_[key].rbegin(); each != served_[key].rend() && each->answer.sent >= since; ++each) {
    if (!suits(each->list)) continue;
    found = &*each;
    if (oracle_.history().covers(found->answer.answered_in)) break;
  }
  return found;
}

bool ProxyLedger::may_have_lost_session(std::uint16_t port) const {
  const auto found = sessions_.find(port);
  if (found == sessions_.end()) return false;
  return oracle_.watch.may_have_forked() ||
         std::ranges::any_of(found->second, [&](const GroupEpoch& each) { return oracle_.history().covers(each); });
}

bool ProxyLedger::may_have_lost_data() const {
  return oracle_.history().has_losses() || oracle_.watch.may_have_forked();
}

bool ProxyLedger::may_have_lost_data_unnoticed() const {
  return may_have_lost_data() &&
         (fleet_.scenario.clustered || oracle_.watch.may_have_forked() || oracle_.tally.contains("group_deleted"));
}

}  // namespace redoubt::sim
