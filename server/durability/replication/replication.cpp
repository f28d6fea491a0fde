#include "server/durability/replication/replication.h"

#include "common/base/log.h"
#include "common/base/text.h"
#include "common/config/settings.h"
#include "server/data/keyspace/databases.h"
#include "server/durability/persistence/storage.h"
#include "server/durability/replication/manual_failover.h"
#include "server/durability/replication/replica_waits.h"
#include "server/engine/clients.h"
#include "server/engine/dispatcher.h"
#include "server/engine/info.h"
#include "server/engine/output_hold.h"
#include "server/engine/ticker.h"
#include "server/features/memory/evictor.h"
#include "server/net/shutdown.h"

namespace redoubt::server {

Result<std::optional<net::Address>> parse_primary(std::string_view host, std::string_view port) {
  if (equals_ignore_case(host, "no") && equals_ignore_case(port, "one")) return std::optional<net::Address>();
  const std::int64_t number = parse_integer(port).value_or(-1);
  if (number < 0 || number > UINT16_MAX) return error("Invalid master port");
  return std::optional(net::Address{std::string(host), static_cast<std::uint16_t>(number)});
}

Replication::Replication(Registry& registry, net::EventLoop& loop, Disk& disk, net::Threads& threads, Entropy& entropy,
                         Ticker& ticker, Databases& databases, Dispatcher& dispatcher, Effects& effects,
                         Clients& clients, OutputHold& output_hold, const Tls& tls, Shutdown& shutdown,
                         Evictor& evictor, Storage& storage)
    : clock_(loop),
      keyspace_(databases.context()),
      dispatcher_(dispatcher),
      storage_(storage),
      stream_(entropy, keyspace_, effects, clients),
      feeds_(loop, {loop, disk, threads, entropy, storage}, registry.took, databases, dispatcher, clients, stream_,
             options),
      link_services_{loop, threads, registry.commands, databases, dispatcher, clients,
                     tls,  storage, stream_,           options,   link_stats_},
      failover_(std::make_unique<ManualFailover>(loop, keyspace_, dispatcher, *this)),
      waits_(std::make_unique<ReplicaWaits>(keyspace_, clients, output_hold, storage, stream_, feeds_)) {
  add_settings(registry.settings);
  add_replication_commands(registry, *this);
  dispatcher.add_gate(GateOrder::kReplicas, *this);
  ticker.tick.connect([this] { tick(); });
  registry.reset_stats.connect([this] {
    feeds_.stats = {};
    link_stats_ = {};
  });
  output_hold.batch_ended.connect([this](const Batch&) {
    if (!stream_.recording()) return;
    advanced();
    feeds_.flush();
  });
  feeds_.hold_changed.connect([this] { update_gate(); });
  clients.closed.connect([this](Client& client) {
    requests_.erase(client.id);
    if (link_) link_->on_client_closed(client);
  });
  evictor.exclude([this] { return stream_.backlog().memory(); });
  shutdown.add_step([this](const ShutdownRequest& request) {
    if (!request.now) feeds_.drain(request.made + Seconds(options.shutdown_timeout_seconds));
    return Status();
  });

  storage.hooks().position = [this] { return link_ && link_->applying() ? std::nullopt : stream_.position(); };
  storage.hooks().on_synced = [this] {
    if (link_) link_->acknowledge();
  };
  storage.hooks().on_loaded = [this](const std::optional<StoredPosition>& position) {
    if (position) stream_.restart(*position);
    has_loaded_ = true;
    begin();
  };

  registry.info.add("Replication", [this](InfoWriter& info) { write_info(info); });
  registry.info.add("Stats", [this](InfoWriter& info) {
    info.field("sync_full", feeds_.stats.full_copies);
    info.field("sync_partial_ok", feeds_.stats.resumed);
    info.field("sync_partial_err", feeds_.stats.not_resumed);
    info.field("replica_write_holds", feeds_.stats.write_holds);
    info.field("total_net_repl_input_bytes", link_stats_.bytes_in);
    info.field("total_net_repl_output_bytes", feeds_.stats.bytes_out);
    info.field("unexpected_error_replies", link_stats_.failed_commands);
  });
  registry.info.add("Memory",
                    [this](InfoWriter& info) { info.field("mem_replication_backlog", stream_.backlog().memory()); });
}

Replication::~Replication() { link_.reset(); }

void Replication::add_settings(config::Settings& settings) {
  const auto get_primary = [this] {
    const auto& address = link_ ? link_->target().address : configured_primary_;
    return address && !managed_ ? fmt::format("{} {}", address->host, address->port) : "";
  };
  const auto set_primary = [this](std::string_view text) -> Status {
    const std::vector<std::string> words = split_words(text).value_or(std::vector<std::string>(1));
    if (!words.empty() && words.size() != 2) return error("wrong number of arguments");
    configured_primary_ = words.empty() ? std::nullopt : TRY(parse_primary(words[0], words[1]));
    return {};
  };
  const auto count = [](std::int64_t& variable, std::int64_t least = 0) {
    return config::integer(variable, least, INT32_MAX);
  };
  const auto regate = [this] {
    update_gate();
    return Status();
  };
  // The fleet sends a group's clients and replicas to the announced address, so no client may choose it.
  const auto fixed_once_managed = [this](config::Binding binding) {
    binding.set = [this, set = std::move(binding.set)](std::string_view text) -> Status {
      if (managed_) return error("a managed node reads its announced address only at start-up");
      return set(text);
    };
    return binding;
  };
  settings.add({.name = "replicaof",
                .alias = "slaveof",
                .value = {get_primary, set_primary, true},
                .help = "The host and port of the primary to follow from start-up.",
                .startup_only = true});
  settings.add({.name = "masterauth",
                .alias = "primaryauth",
                .value = config::text(options.primary_password),
                .help = "The password that a replica gives its primary.",
                .secret = true});
  settings.add({.name = "masteruser",
                .alias = "primaryuser",
                .value = config::text(options.primary_user),
                .help = "The user that a replica logs in to its primary as.",
                .secret = true});
  settings.add({"replica-read-only", "slave-read-only", config::boolean(options.read_only),
                "Whether a replica refuses writes; a managed one always does."});
  settings.add({"replica-serve-stale-data", "slave-serve-stale-data", config::boolean(options.serve_stale_data),
                "Whether a replica answers while its link to the primary is down."});
  settings.add({"replica-priority", "slave-priority", count(options.priority),
                "Shown in INFO for a stock Sentinel; a group keeps its own priorities."});
  settings.add({"replica-announced", "", config::boolean(options.announced),
                "Shown in INFO, for a stock Sentinel to list or hide this replica."});
  settings.add({"replica-announce-ip", "slave-announce-ip", fixed_once_managed(config::text(options.announce_ip)),
                "The host at which clients reach this node, if others see a different one."});
  settings.add({"replica-announce-port", "slave-announce-port",
                fixed_once_managed(config::integer(options.announce_port, 0, UINT16_MAX)),
                "The port at which clients reach this node, if it is not `port`."});
  settings.add({"repl-backlog-size", "", config::bytes(options.backlog_bytes, 1, INT64_MAX),
                "How much of the stream is kept, so that a replica can resume without a full copy."});
  settings.add({"repl-backlog-ttl", "", count(options.backlog_ttl_seconds),
                "Seconds without replicas after which an unmanaged primary frees its backlog; 0 is never."});
  settings.add({"repl-diskless-sync", "", config::boolean(options.diskless),
                "Whether a full copy is streamed as it is made, and not through a temporary file."});
  settings.add({"repl-diskless-sync-delay", "", count(options.diskless_delay_seconds),
                "Seconds to wait for more replicas before a diskless copy; a group's own replicas never wait."});
  settings.add({"repl-diskless-sync-max-replicas", "", count(options.diskless_max_replicas),
                "A diskless copy starts before `repl-diskless-sync-delay` has passed once this many replicas are "
                "waiting for it; 0 means that it always waits."});
  settings.add({"repl-ping-replica-period", "repl-ping-slave-period", count(options.ping_period_seconds, 1),
                "Seconds between a primary's pings of its replicas."});
  settings.add({"repl-timeout", "", count(options.timeout_seconds, 1),
                "Seconds of silence after which either end closes a replication link."});
  settings.add({.name = "min-replicas-to-write",
                .alias = "min-slaves-to-write",
                .value = count(options.min_replicas),
                .help = "A primary refuses writes while it has fewer good replicas than this.",
                .on_change = regate});
  settings.add({"min-replicas-max-lag", "min-slaves-max-lag", count(options.min_replicas_lag_seconds),
                "Seconds since its last acknowledgement within which a replica counts as good."});
  settings.add(
      {"shutdown-timeout", "", count(options.shutdown_timeout_seconds),
       "Seconds that a shutdown may spend handing over to a replica, or sending replicas the rest of the stream."});
}

void Replication::start() {
  if (configured_primary_) end_role(false);
  update_gate();
}

void Replication::begin() {
  last_had_replicas_ = clock_.now();
  const std::optional<net::Address> primary = std::exchange(configured_primary_, std::nullopt);
  if (!managed_) stream_.set_origin({}, {});  // What a node holds outside a group is no longer that group's.
  if (managed_) {
    if (primary) log::warn("replicaof is ignored: this node is managed, so its sentinels name its primary");
  } else if (primary) {
    follow({.address = *primary});
  } else {
    lead();
  }
  loaded();
}

void Replication::become_managed() {
  failover_->abort("the node has joined a fleet");
  managed_ = true;
  if (!has_loaded_) end_role(false);
}

void Replication::end_role(bool primary) {
  stream_.stop_recording();
  link_.reset();
  frozen_ = false;
  feeds_.drop_all("this node's role has changed");
  if (std::exchange(primary_, primary) && !primary) waits_->fail_all();
  keyspace_.replica = !primary;
  update_gate();
}

void Replication::lead() {
  end_role(true);
  last_had_replicas_ = clock_.now();
  if (stream_.active() || managed_) stream_.begin_recording();
}

void Replication::follow(PrimaryTarget target) {
  end_role(false);
  log::info("following {}", to_string(target.address));
  const auto on_change = [this] {
    if (!options.serve_stale_data) dispatcher_.reconsider();
    link_changed();
  };
  const auto on_applied = [this] {
    advanced();
    feeds_.flush();
  };
  link_ = std::make_unique<PrimaryLink>(
      link_services_, std::move(target),
      PrimaryLink::Handlers{[this] { feeds_.drop_all("this node's stream has changed"); }, on_change, on_applied});
}

void Replication::stand_by() { end_role(false); }

void Replication::freeze() {
  end_role(false);
  frozen_ = true;
}

void Replication::update_gate() {
  enabled = !primary_ || options.min_replicas > 0 || feeds_.holds_writers();
  dispatcher_.reconsider();
}

Verdict Replication::admit(const Request& request) {
  if (storage_.loading()) return Verdict::admit();
  if (primary_) {
    const bool too_few = request.has(Flag::kWrite) && options.min_replicas_lag_seconds > 0 &&
                         std::cmp_less(good_replicas(), options.min_replicas);
    if (too_few) return Verdict::refuse({"NOREPLICAS Not enough good replicas to write."});
    return feeds_.holds_writers() && request.may_write() ? Verdict::postpone() : Verdict::admit();
  }
  if (request.has(Flag::kWrite) && (options.read_only || managed_)) {
    return Verdict::refuse({"READONLY You can't write against a read only replica."});
  }
  if (!options.serve_stale_data && link_ && !link_->up() && !request.has(Flag::kStale)) {
    return Verdict::refuse({"MASTERDOWN Link with MASTER is down and replica-serve-stale-data is set to 'no'."});
  }
  return Verdict::admit();
}

std::size_t Replication::good_replicas() const {
  const Instant oldest = clock_.now() - Seconds(options.min_replicas_lag_seconds + 1);
  return feeds_.count([&](const ReplicaFeed& feed) { return feed.online() && feed.last_heard > oldest; });
}

void Replication::tick() {
  const Instant now = clock_.now();
  feeds_.tick(now);
  if (!feeds_.empty()) last_had_replicas_ = now;
  if (!stream_.recording()) return;
  // A pause is often the prelude to a handover, which needs the stream to stand still.
  const bool paused = keyspace_.write_pauses > 0;
  if (!feeds_.empty() && !paused && now - last_ping_ >= Seconds(options.ping_period_seconds)) {
    last_ping_ = now;
    stream_.write_ping();
    feeds_.flush();
  }
  if (!managed_ && options.backlog_ttl_seconds > 0 && now - last_had_replicas_ > Seconds(options.backlog_ttl_seconds)) {
    stream_.deactivate();
  }
}

}  // namespace redoubt::server
