// The SENTINEL command.
#include "common/base/text.h"
#include "common/net/hosts.h"
#include "common/topology/setting_table.h"
#include "sentinel/clients/client_service.h"
#include "sentinel/clients/reports.h"
#include "sentinel/groups/stock_permissions.h"

namespace redoubt::sentinel {
namespace {

// Some clients try the next sentinel only after this code.
Error ask_another(std::string_view reason) { return error("IDONTKNOW This sentinel {}: ask another", reason); }

// Null if the fleet has no such group.
Result<const GroupWatch*> find_group(const Call& call) {
  const GroupWatch* watch = call.sentinel.find(std::string(call.arguments[0]));
  if (watch == nullptr && !call.sentinel.store().ready()) return ask_another("has not found its fleet yet");
  return watch;
}

Result<const GroupWatch*> named_group(const Call& call) {
  const GroupWatch* watch = TRY(find_group(call));
  if (watch == nullptr) return error("ERR No such master with that name");
  return watch;
}

Status propose(const Call& call, Change change) {
  call.sentinel.propose({.change = std::move(change), .actor = "sentinel:" + call.session.user}, call.defer());
  return {};
}

// An ACL is not enough for these, since a client has not proved the fleet secret.
Status check_trusted(const Call& call, std::string_view action) {
  if (config::trusts(call.service.facts().protected_commands, call.session.remote)) return {};
  return error("ERR A client may {} only on a sentinel whose enable-protected-commands allows it", action);
}

template <void (*kWrite)(resp::Writer&, const GroupWatch&)>
Status report(const Call& call) {
  kWrite(call.reply, *TRY(named_group(call)));
  return {};
}

Status masters(const Call& call) {
  call.reply.array(call.sentinel.groups().size());
  for (const auto& [name, watch] : call.sentinel.groups()) write_primary(call.reply, watch);
  return {};
}

Status address_by_name(const Call& call) {
  const GroupWatch* watch = TRY(find_group(call));
  if (watch == nullptr) {
    call.reply.null_array();
    return {};
  }
  if (!watch->can_name_primary())
    return ask_another("is out of touch with the majority and cannot confirm the primary");
  const net::Address address = watch->shown_address(watch->group().primary_node());
  call.reply.bulks({address.host, std::to_string(address.port)});
  return {};
}

Status write_routes(resp::Writer& reply, ClientService& service, const Sentinel& sentinel,
                    const RouteFeed::Query& query) {
  const RouteFeed::Answer& answer = *TRY(service.routes().answer(query));
  reply.array(4);
  reply.bulk(sentinel.options().id.text);
  reply.integer(static_cast<std::int64_t>(number(answer.version)));
  reply.bulk(answer.digest);
  answer.digest == query.digest ? reply.null() : reply.bulk(answer.json);
  return {};
}

Status routes(const Call& call) {
  const auto argument = [&](std::size_t i) { return std::string(i < call.arguments.size() ? call.arguments[i] : ""); };
  const RouteFeed::Query query{.name = argument(0), .digest = argument(1), .followed = argument(2)};
  if (call.service.routes().has_news(query)) return write_routes(call.reply, call.service, call.sentinel, query);
  const Store::Done done = call.defer(
      [&service = call.service, &sentinel = call.sentinel, query](resp::Writer& reply, const control::Outcome&) {
        if (const Status written = write_routes(reply, service, sentinel, query); !written)
          reply.error(written.error().message);
      });
  call.service.routes().wait(query, [done] { done({}); });
  return {};
}

Status is_down_by_address(const Call& call) {
  const std::optional<std::int64_t> port = parse_integer(call.arguments[1]);
  if (!port) return error("ERR value is not an integer or out of range");
  const bool down = std::ranges::any_of(call.sentinel.groups(), [&](const auto& entry) {
    const net::Address address = entry.second.shown_address(entry.second.group().primary_node());
    return address.host == call.arguments[0] && address.port == port && entry.second.primary().suspicion();
  });
  // It gives no vote: a stock sentinel's election means nothing here.
  call.reply.array(3);
  call.reply.integer(down ? 1 : 0);
  call.reply.bulk("*");
  call.reply.integer(0);
  return {};
}

Status my_id(const Call& call) {
  call.reply.bulk(call.sentinel.options().id.text);
  return {};
}

// Whether a node of the group has seen what the topology lacks. A fault names only one such group.
bool knows_better(const GroupWatch& watch) {
  const ViewMark held = mark_of(watch.services().store.topology(), watch.group().name);
  return std::ranges::any_of(watch.group().nodes, [&](const Node& node) {
    const NodeWatch& seen = watch.watch_of(node.id);
    return seen.reachable() && seen.status()->seen && goes_back(*seen.status()->seen, held);
  });
}

Status check_quorum(const Call& call) {
  const Topology& topology = call.sentinel.store().topology();
  const std::size_t quorum = topology.quorum_of(TRY(named_group(call))->group());
  const auto usable = static_cast<std::size_t>(std::ranges::count_if(
      topology.voters, [&](const Voter& voter) { return call.sentinel.peers().is_live(voter.id); }));
  std::string lack;
  if (usable < quorum) lack = " Not enough available Sentinels to reach the specified quorum for this master.";
  if (const auto fault = call.sentinel.store().fault();
      fault && (fault->group.empty() || knows_better(*TRY(named_group(call))))) {
    lack += fmt::format(" No failover can be recorded: {}", escape_controls(fault->reason));
  } else if (!call.sentinel.store().has_majority()) {
    lack += " Not enough available Sentinels to reach the majority and authorize a failover";
  }
  if (!lack.empty()) return error("NOQUORUM {} usable Sentinels.{}", usable, lack);
  call.reply.simple(fmt::format("OK {} usable Sentinels. Quorum and failover authorization can be reached", usable));
  return {};
}

Result<net::Address> read_address(std::string_view host, std::string_view port) {
  if (const std::optional<net::Address> address = net::address_from(host, port)) return *address;
  return net::parse_port(port) ? error("ERR Invalid IP address or hostname specified")
                               : error("ERR Invalid port number");
}

std::optional<int> positive(std::string_view text) {
  const std::int64_t value = parse_integer(text).value_or(0);
  if (value < 1 || value > std::numeric_limits<int>::max()) return std::nullopt;
  return static_cast<int>(value);
}

Status monitor(const Call& call) {
  Seed seed{.name = std::string(call.arguments[0]), .primary = TRY(read_address(call.arguments[1], call.arguments[2]))};
  if (!call.sentinel.options().resolve_hostnames && !net::is_numeric(seed.primary.host)) {
    return error("ERR Invalid IP address or hostname specified");
  }
  if (!positive(call.arguments[3])) return error("ERR Quorum must be 1 or greater.");
  if (call.sentinel.find(seed.name) != nullptr) return error("ERR Duplicate master name.");
  seed.settings.quorum = *positive(call.arguments[3]);
  call.sentinel.monitor(std::move(seed), call.defer());
  return {};
}

Status remove(const Call& call) {
  const Group& group = TRY(named_group(call))->group();
  const bool forced = call.arguments.size() == 2 && equals_ignore_case(call.arguments[1], "force");
  if (call.arguments.size() == 2 && !forced) return error("ERR syntax error");
  if (!group.stock) TRY(check_trusted(call, "remove a managed group"));
  if (!group.stock && !forced) {
    return error("ERR The nodes of '{0}' are managed, and would stop serving: SENTINEL REMOVE {0} FORCE does it",
                 group.name);
  }
  return propose(call, DeleteGroup{group.name});
}

Status set_option(ConfigureGroup& change, const std::string& name, std::string_view value) {
  if (name == "auth-pass" || name == "auth-user") {
    (name == "auth-pass" ? change.auth_pass : change.auth_user) = value;
    return {};
  }
  if (name == "notification-script" || name == "client-reconfig-script") {
    return error("ERR Reconfiguration of scripts path is denied for security reasons: set it in the config file");
  }
  const std::span<const GroupSetting> settings = group_settings();
  const auto setting = std::ranges::find(settings, name, &GroupSetting::sentinel_option);
  if (name.empty() || setting == settings.end()) {
    return error("ERR Unknown option or number of arguments for SENTINEL SET '{}'", name);
  }
  const Result<boost::json::value> parsed = setting->type.parse(value);
  // Below the range, 0 would be stored as "use the default".
  if (!parsed || (*parsed == 0 && setting->type.least > 0) || !setting->member.put(change, *parsed)) {
    return error("ERR Invalid argument '{}' for SENTINEL SET '{}'", value, name);
  }
  return {};
}

Status set(const Call& call) {
  ConfigureGroup change{.group = TRY(named_group(call))->group().name};
  if (call.arguments.size() % 2 == 0) {
    return error("ERR Unknown option or number of arguments for SENTINEL SET '{}'", call.arguments.back());
  }
  for (std::size_t i = 1; i < call.arguments.size(); i += 2) {
    TRY(set_option(change, to_lower(call.arguments[i]), call.arguments[i + 1]));
  }
  return propose(call, std::move(change));
}

// Calls `done` once the result has been called `count` times, with the first refusal if there was one.
Store::Done after_all(std::size_t count, Store::Done done) {
  const auto tally = std::make_shared<std::pair<std::size_t, control::Outcome>>(count, control::Outcome{});
  return [tally, done = std::move(done)](const control::Outcome& outcome) {
    if (!tally->second.refusal) tally->second = outcome;
    if (--tally->first == 0) done(tally->second);
  };
}

Status reset(const Call& call) {
  std::vector<const GroupWatch*> matches;
  for (const auto& [name, watch] : call.sentinel.groups()) {
    if (glob_match(call.arguments[0], name)) matches.push_back(&watch);
  }
  const auto answer = [count = matches.size()](resp::Writer& reply, const control::Outcome& outcome) {
    outcome.refusal ? reply.error(error_text(*outcome.refusal)) : reply.integer(static_cast<std::int64_t>(count));
  };
  if (matches.empty()) {
    answer(call.reply, {});
    return {};
  }
  const Store::Done done = after_all(matches.size(), call.defer(answer));
  for (const GroupWatch* watch : matches) call.sentinel.reset(*watch, done);
  return {};
}

Status fail_over(const Call& call) {
  const GroupWatch& watch = *TRY(named_group(call));
  // Valkey's word for what happens here in any case.
  if (call.arguments.size() == 2 && !equals_ignore_case(call.arguments[1], "coordinated"))
    return error("ERR syntax error");
  if (watch.failing_over()) return error("INPROG Failover already in progress");
  const std::vector<NodeObservation> observations = watch.observations(false);
  if (watch.primary().suspicion() ? !choose_successor(watch.group(), observations).promote
                                  : !choose_target(watch.group(), observations)) {
    const std::string cause = lacking_rights(watch);
    return error("NOGOODSLAVE No suitable replica to promote{}{}", cause.empty() ? "" : ": ", cause);
  }
  call.sentinel.fail_over(watch, call.defer());
  return {};
}

Status flush_config(const Call& call) {
  // Every change was on disk before it was answered.
  call.reply.ok();
  return {};
}

Status config_get(const Call& call) {
  const Options& options = call.sentinel.options();
  const std::pair<std::string_view, std::string> values[] = {
      {"resolve-hostnames", options.resolve_hostnames ? "yes" : "no"},
      {"announce-hostnames", options.announce_hostnames ? "yes" : "no"},
      {"announce-ip", options.announce_ip},
      {"announce-port", std::to_string(options.announce_port)},
  };
  const resp::Writer::Mark mark = call.reply.mark();
  std::size_t count = 0;
  for (const auto& value : values) {
    const auto matches = [&](std::string_view pattern) { return glob_match(pattern, value.first, true); };
    if (std::ranges::none_of(call.arguments.subspan(1), matches)) continue;
    call.reply.bulk(value.first);
    call.reply.bulk(value.second);
    ++count;
  }
  call.reply.map_at(mark, count);
  return {};
}

Result<control::WriteKey> config_write(const Call& call, const std::string& name, std::string_view value) {
  const bool is_flag = name == "resolve-hostnames" || name == "announce-hostnames";
  if (name == "sentinel-user" || name == "sentinel-pass") {
    return error("ERR Sentinels prove the fleet secret to each other, so '{}' is not used", name);
  }
  if (!is_flag && name != "announce-ip" && name != "announce-port") {
    return error("ERR Invalid argument '{}' to SENTINEL CONFIG SET", name);
  }
  const std::string word = to_lower(value);
  const bool valid = is_flag                 ? word == "yes" || word == "no"
                     : name == "announce-ip" ? value.empty() || net::is_host(value)
                                             : value == "0" || positive(value).value_or(65536) <= 65535;
  if (!valid) return error("ERR Invalid value '{}' to SENTINEL CONFIG SET '{}'", value, name);
  return control::WriteKey{.name = setting_key(name, is_flag ? SentinelId{} : call.sentinel.options().id),
                           .value = word};
}

Status config(const Call& call) {
  if (equals_ignore_case(call.arguments[0], "get")) return config_get(call);
  if (!equals_ignore_case(call.arguments[0], "set") || call.arguments.size() % 2 == 0) {
    return error(
        "ERR Only SENTINEL CONFIG GET <param> [<param> ...] / SET <param> <value> [<param> <value> ...] are "
        "supported.");
  }
  std::vector<control::WriteKey> writes;
  for (std::size_t i = 1; i < call.arguments.size(); i += 2) {
    writes.push_back(TRY(config_write(call, to_lower(call.arguments[i]), call.arguments[i + 1])));
  }
  const Store::Done done = after_all(writes.size(), call.defer());
  for (control::WriteKey& write : writes) call.sentinel.store().submit(std::move(write), Store::Route::kUsual, done);
  return {};
}

Status pending_scripts(const Call& call) {
  const std::vector<PendingScript> scripts = call.service.facts().scripts();
  call.reply.array(scripts.size());
  for (const PendingScript& script : scripts) {
    const bool running = script.process != 0;
    const std::int64_t elapsed = call.sentinel.io().since(script.time).count();
    call.reply.map(5);
    call.reply.bulk("argv");
    call.reply.bulks(script.arguments);
    for (const std::string_view word : {"flags", running ? "running" : "scheduled", "pid"}) call.reply.bulk(word);
    call.reply.bulk_integer(script.process);
    call.reply.bulk(running ? "run-time" : "run-delay");
    call.reply.bulk_integer(std::max<std::int64_t>(0, running ? elapsed : -elapsed));
    call.reply.bulk("retry-num");
    call.reply.bulk_integer(script.attempts);
  }
  return {};
}

Status voter(const Call& call) {
  const std::string action = to_lower(call.arguments[0]);
  const resp::Argv rest = call.arguments.subspan(1);
  if (action == "list" && rest.empty()) {
    write_voters(call.reply, call.sentinel);
    return {};
  }
  TRY(check_trusted(call, "change the voters"));
  if (action == "add" && rest.size() == 2)
    return propose(call, AddVoter{{.address = TRY(read_address(rest[0], rest[1]))}});
  if (action == "remove" && rest.size() == 1) return propose(call, RemoveVoter{{std::string(rest[0])}});
  if (action == "replace" && rest.size() == 3) {
    return propose(call, ReplaceVoter{{std::string(rest[0])}, {.address = TRY(read_address(rest[1], rest[2]))}});
  }
  if (action != "recover" || rest.size() % 2 != 1 || !equals_ignore_case(rest[0], "force")) {
    return error("ERR syntax error. Try SENTINEL HELP.");
  }
  std::vector<net::Address> nodes;
  for (std::size_t i = 1; i < rest.size(); i += 2) nodes.push_back(TRY(read_address(rest[i], rest[i + 1])));
  call.sentinel.recover(nodes, call.defer());
  return {};
}

constexpr Command kSentinelCommands[] = {
    {"sentinel", "get-master-addr-by-name", 1, 1, kAdmin, address_by_name, "<name>: The primary's address."},
    {"sentinel", "get-primary-addr-by-name", 1, 1, kAdmin, address_by_name, "<name>: The same."},
    {"sentinel", "masters", 0, 0, kAdmin, masters, ": The state of every group's primary."},
    {"sentinel", "primaries", 0, 0, kAdmin, masters, ": The same."},
    {"sentinel", "master", 1, 1, kAdmin, report<write_primary>, "<name>: The state of one group's primary."},
    {"sentinel", "primary", 1, 1, kAdmin, report<write_primary>, "<name>: The same."},
    {"sentinel", "replicas", 1, 1, kAdmin, report<write_replicas>, "<name>: The state of a group's replicas."},
    {"sentinel", "slaves", 1, 1, kAdmin, report<write_replicas>, "<name>: The same."},
    {"sentinel", "sentinels", 1, 1, kAdmin, report<write_sentinels>, "<name>: The state of the other sentinels."},
    {"sentinel", "routes", 1, 3, kAdmin, routes,
     "<name> [<digest> [<id>]]: Where a proxy finds a group or a cluster. With a digest, waits for a change."},
    {"sentinel", "is-master-down-by-addr", 4, 4, kAdmin, is_down_by_address,
     "<ip> <port> <epoch> <runid>: Whether this sentinel suspects that primary."},
    {"sentinel", "myid", 0, 0, kAdmin, my_id, ": This sentinel's id."},
    {"sentinel", "ckquorum", 1, 1, kAdmin, check_quorum, "<name>: Whether enough sentinels are up for a failover."},
    {"sentinel", "monitor", 4, 4, kAdmin, monitor, "<name> <ip> <port> <quorum>: Starts watching a primary."},
    {"sentinel", "remove", 1, 2, kAdmin, remove, "<name> [FORCE]: Deletes a group; a managed one needs FORCE."},
    {"sentinel", "set", 3, kAnyNumber, kAdmin, set, "<name> <option> <value>...: Changes a group's settings."},
    {"sentinel", "reset", 1, 1, kAdmin, reset, "<pattern>: Forgets discovered replicas that are gone."},
    {"sentinel", "failover", 1, 2, kAdmin, fail_over, "<name>: Switches over, or fails over if the primary is down."},
    {"sentinel", "config", 2, kAnyNumber, kAdmin, config, "GET <pattern>... | SET <name> <value>...: Global settings."},
    {"sentinel", "flushconfig", 0, 0, kAdmin, flush_config, ": Does nothing, since the state is always on disk."},
    {"sentinel", "pending-scripts", 0, 0, kAdmin, pending_scripts, ": The scripts that are running or queued."},
    {"sentinel", "voter", 1, kAnyNumber, kAdmin, voter,
     "LIST | ADD <ip> <port> | REMOVE <id> | REPLACE <id> <ip> <port> | RECOVER FORCE [<ip> <port>]...: The sentinels "
     "that vote."},
    {"sentinel", "help", 0, 0, " slow ", [](const Call& call) { return write_help(call, "sentinel"); }, ": This list."},
};

}  // namespace

std::span<const Command> sentinel_commands() { return kSentinelCommands; }

}  // namespace redoubt::sentinel
