#include "sentinel/clients/reports.h"

#include "common/base/text.h"
#include "common/base/version.h"
#include "sentinel/nodes/stock_watch.h"
#include "sentinel/promotion/readiness.h"

namespace redoubt::sentinel {
namespace {

// A map whose values are all strings, written when it goes out of scope.
class Fields {
 public:
  explicit Fields(resp::Writer& reply) : reply_(reply), mark_(reply.mark()) {}
  ~Fields() { reply_.map_at(mark_, count_); }

  template <typename Value>
  Fields& add(std::string_view name, const Value& value) {
    reply_.bulk(name);
    reply_.bulk(fmt::format("{}", value));
    ++count_;
    return *this;
  }

 private:
  resp::Writer& reply_;
  resp::Writer::Mark mark_;
  std::size_t count_ = 0;
};

const StockInfo* stock_info(const GroupWatch& watch, const Node& node) {
  return watch.group().stock ? &static_cast<const StockWatch&>(watch.watch_of(node.id)).info() : nullptr;
}

void add_node(Fields& fields, const GroupWatch& watch, const Node& node, std::string_view name,
              std::string_view flags) {
  const Io& io = watch.services().io;
  const NodeWatch& seen = watch.watch_of(node.id);
  const net::Address address = watch.shown_address(node);
  const std::int64_t heard = io.since(seen.heard_at()).count();
  fields.add("name", name).add("ip", address.host).add("port", address.port).add("runid", node.run.text);
  fields.add("flags", flags).add("link-pending-commands", seen.ping_sent_at() ? 1 : 0).add("link-refcount", 1);
  fields.add("last-ping-sent", seen.ping_sent_at() ? io.since(*seen.ping_sent_at()).count() : 0);
  fields.add("last-ok-ping-reply", heard).add("last-ping-reply", heard);
  if (seen.suspicion()) fields.add("s-down-time", io.since(seen.suspected_at()).count());
  fields.add("down-after-milliseconds", watch.group().settings.down_after.count()).add("info-refresh", heard);
  const bool says_primary =
      seen.status() ? seen.status()->role == control::NodeRole::kPrimary : &seen == &watch.primary();
  fields.add("role-reported", says_primary ? "master" : "slave");
  fields.add("role-reported-time", io.since(seen.role_since()).count());
}

std::size_t other_voters(const GroupServices& around) {
  const Topology& topology = around.store.topology();
  return topology.voters.size() - (topology.find_voter(around.peers.self()) != nullptr ? 1 : 0);
}

}  // namespace

void write_primary(resp::Writer& reply, const GroupWatch& watch) {
  const Group& group = watch.group();
  // Clients pass over a primary with this flag and ask the next sentinel, which is right when this one cannot know.
  const bool down = watch.primary().suspicion() || !watch.can_name_primary();
  const std::string flags = fmt::format("{}{}master{}{}", down ? "s_down," : "", watch.agreed_down() ? "o_down," : "",
                                        watch.primary().is_open() ? "" : ",disconnected",
                                        watch.failing_over() && down ? ",failover_in_progress" : "");
  Fields fields(reply);
  add_node(fields, watch, group.primary_node(), group.name, flags);
  fields.add("config-epoch", number(group.epoch)).add("num-slaves", group.nodes.size() - 1);
  fields.add("num-other-sentinels", other_voters(watch.services()));
  fields.add("quorum", watch.services().store.topology().quorum_of(group));
  fields.add("failover-timeout", group.settings.failover_timeout.count())
      .add("parallel-syncs", group.settings.parallel_syncs);
  const auto& scripts = watch.services().options.scripts;
  if (const auto own = scripts.find(group.name); own != scripts.end()) {
    if (!own->second.notification.empty()) fields.add("notification-script", own->second.notification);
    if (!own->second.client_reconfig.empty()) fields.add("client-reconfig-script", own->second.client_reconfig);
  }
  fields.add("durability", group.is_sync() ? "sync" : "async");
}

void write_replicas(resp::Writer& reply, const GroupWatch& watch) {
  const Group& group = watch.group();
  const resp::Writer::Mark mark = reply.mark();
  std::size_t count = 0;
  for (const Node& node : group.nodes) {
    const StockInfo* stock = stock_info(watch, node);
    if (node.id == group.primary.node || node.maintenance || (stock != nullptr && !stock->announced)) continue;
    const NodeWatch& seen = watch.watch_of(node.id);
    const control::NodeStatus status = seen.status().value_or(control::NodeStatus{});
    const net::Address source = watch.shown_address(group.primary_node());
    ++count;
    Fields fields(reply);
    add_node(fields, watch, node, to_string(watch.shown_address(node)),
             fmt::format("{}slave{}", seen.suspicion() ? "s_down," : "", seen.is_open() ? "" : ",disconnected"));
    fields.add("master-link-down-time", status.link_up ? 0 : watch.services().io.since(seen.link_since()).count());
    fields.add("master-link-status", status.link_up ? "ok" : "err");
    fields.add("master-host", source.host).add("master-port", source.port).add("slave-priority", node.priority);
    fields.add("slave-repl-offset", number(status.position.offset)).add("replica-announced", 1);
    fields.add("in-sync", group.is_in_sync(node.member()) ? 1 : 0);
  }
  reply.array_at(mark, count);
}

void write_sentinels(resp::Writer& reply, const GroupWatch& watch) {
  const GroupServices& around = watch.services();
  reply.array(other_voters(around));
  for (const Voter& voter : around.store.topology().voters) {
    if (voter.id == around.peers.self()) continue;
    const Peers::Peer* peer = around.peers.find(voter.id);
    Fields fields(reply);
    fields.add("name", voter.id.text).add("ip", voter.client_address().host).add("port", voter.client_address().port);
    fields.add("runid", voter.id.text);
    fields.add("flags", fmt::format("{}sentinel{}", around.peers.is_live(voter.id) ? "" : "s_down,",
                                    peer != nullptr ? "" : ",disconnected"));
    fields.add("down-after-milliseconds", Peers::kSilence.count());
    if (peer == nullptr) continue;
    const std::int64_t heard = around.io.since(peer->heard).count();
    fields.add("last-ok-ping-reply", heard).add("last-ping-reply", heard).add("last-hello-message", heard);
  }
}

void write_voters(resp::Writer& reply, const Sentinel& sentinel) {
  const std::vector<Voter>& voters = sentinel.store().topology().voters;
  reply.array(voters.size());
  for (const Voter& voter : voters) {
    Fields fields(reply);
    fields.add("id", voter.id.text).add("address", to_string(voter.address));
    fields.add("state", sentinel.peers().is_live(voter.id) ? "up" : "down");
    fields.add("leader", sentinel.store().leader() == voter.id ? 1 : 0);
  }
}

std::string info_text(const ClientService& service, const Sentinel& sentinel, resp::Argv sections) {
  std::string text;
  const auto begin = [&](std::string_view title) {
    const auto selects = [&](std::string_view asked) {
      const std::string name = to_lower(asked);
      return name == to_lower(title) || name == "all" || name == "default" || name == "everything";
    };
    if (!sections.empty() && std::ranges::none_of(sections, selects)) return false;
    text += fmt::format("{}# {}\r\n", text.empty() ? "" : "\r\n", title);
    return true;
  };
  const auto line = [&](std::string_view name, const auto& value) { text += fmt::format("{}:{}\r\n", name, value); };
  const Store& store = sentinel.store();
  if (begin("Server")) {
    const std::int64_t uptime = sentinel.io().since(service.started()) / Seconds(1);
    line("redis_version", kRedisVersion);
    line("redoubt_version", version());
    line("redis_mode", "sentinel");
    line("process_id", service.facts().process_id);
    line("run_id", sentinel.options().run.text);
    line("tcp_port", service.facts().port);
    line("uptime_in_seconds", uptime);
    line("uptime_in_days", uptime / 86400);
    line("config_file", escape_controls(service.facts().config_file));
  }
  if (begin("Clients")) line("connected_clients", service.sessions().size());
  if (begin("Stats")) {
    line("total_connections_received", service.connections_received());
    line("total_commands_processed", service.commands_processed());
  }
  if (!begin("Sentinel")) return text;
  const std::vector<PendingScript> scripts = service.facts().scripts();
  line("sentinel_masters", sentinel.groups().size());
  line("sentinel_tilt", 0);
  line("sentinel_tilt_since_seconds", -1);
  line("sentinel_running_scripts",
       std::ranges::count_if(scripts, [](const PendingScript& script) { return script.process != 0; }));
  line("sentinel_scripts_queue_length", scripts.size());
  line("sentinel_store", store.name());
  line("sentinel_fleet", store.topology().fleet.text);
  line("sentinel_topology_version", number(store.topology().version));
  line("sentinel_voters", store.topology().voters.size());
  line("sentinel_is_voter", store.topology().find_voter(sentinel.options().id) != nullptr ? 1 : 0);
  line("sentinel_has_majority", store.ready() && store.has_majority() ? 1 : 0);
  const auto live = std::ranges::count_if(store.topology().voters,
                                          [&](const Voter& voter) { return sentinel.peers().is_live(voter.id); });
  const Status ready =
      check_ready(store.topology(), store.ready() && store.has_majority(), static_cast<std::size_t>(live));
  line("readiness", ready ? std::string("ready") : ready.error().message);
  std::size_t index = 0;
  for (const auto& [name, watch] : sentinel.groups()) {
    line(fmt::format("master{}", index++), fmt::format("name={},status={},address={},slaves={},sentinels={}", name,
                                                       watch.agreed_down()           ? "odown"
                                                       : watch.primary().suspicion() ? "sdown"
                                                                                     : "ok",
                                                       to_string(watch.shown_address(watch.group().primary_node())),
                                                       watch.group().nodes.size() - 1, store.topology().voters.size()));
  }
  return text;
}

}  // namespace redoubt::sentinel
