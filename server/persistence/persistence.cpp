#include "server/persistence/persistence.h"

#include "common/base/log.h"
#include "common/base/service_manager.h"
#include "common/net/event_loop.h"
#include "server/access/shared_users.h"
#include "server/core/dispatcher.h"
#include "server/core/info.h"
#include "server/core/shutdown.h"
#include "server/keyspace/databases.h"
#include "server/persistence/aof_commands.h"
#include "server/persistence/child_process.h"
#include "server/persistence/codec.h"
#include "server/persistence/draft_file.h"
#include "server/persistence/dump_commands.h"
#include "server/persistence/loader.h"
#include "server/persistence/saver.h"
#include "server/persistence/snapshot.h"
#include "server/search/indexes.h"

namespace redoubt::server {

Persistence::Persistence(Server& server) : server_(server), saver_(server.add<Saver>()), log_(server.add<AppendLog>()) {
  server.add<AofCommands>();
  add_dump_commands(server);
  add_migrate_command(server);
  server.dispatcher().add_gate(GateOrder::kLoading, *this);
  server.get<Shutdown>().add_step([this](const ShutdownRequest& request) { return save_for_exit(request); });
  log_.advanced.connect([this] { replication.on_synced(); });
  server.info().add("Persistence", [this](InfoWriter& info) {
    info.field("loading", loading());
    info.field("async_loading", false);
    info.field("rdb_last_load_keys_loaded", keys_loaded_);
    if (loader_) loader_->write_info(info);
  });
  server.info().add("Stats", [](InfoWriter& info) {
    info.field("latest_fork_usec", ChildProcess::latest_fork_time().count());
    info.field("total_forks", ChildProcess::total_forks());
  });
}

Persistence::~Persistence() = default;

void Persistence::start() {
  // Later commands in the AOF may count on a key whose time has passed by now.
  ++server_.keyspace().write_pauses;
  server_.loop().post([this] { or_throw(load()); });
}

Status Persistence::load() {
  const Instant began = monotonic_now();
  const std::string rdb_path = saver_.options().file;
  std::vector<std::string> aof_paths;
  if (log_.options.enabled) aof_paths = TRY(log_.directory.survey());
  const bool resume = log_.directory.has_manifest();
  const bool has_data = !aof_paths.empty() || may_exist(rdb_path);
  loader_ = std::make_unique<Loader>(server_);
  if (has_data) {
    TRY(aof_paths.empty() ? loader_->load_rdb(rdb_path) : loader_->load_aof(aof_paths, log_.options.cut_torn_tail));
    log::info("loaded {} keys from {} in {} ms", server_.databases().total_keys(),
              aof_paths.empty() ? rdb_path : "the AOF", std::chrono::floor<Millis>(monotonic_now() - began).count());
  }
  const std::optional<StoredPosition> stored = std::exchange(loader_, nullptr)->position();
  saver_.mark_clean();
  // Whoever learns that loading is over may write at once, so the log must be open by then.
  loaded_position_ = stored && stored->exact ? stored : std::nullopt;
  TRY(log_.open(resume));
  enabled = false;
  --server_.keyspace().write_pauses;
  replication.on_loaded(stored);
  server_.dispatcher().reconsider();
  notify_ready();
  return {};
}

Verdict Persistence::admit(const Request& request) {
  if (request.command.has(Flag::kLoading)) return Verdict::admit();
  return Verdict::refuse({"LOADING Redis is loading the dataset in memory"});
}

Status Persistence::save_for_exit(const ShutdownRequest& request) {
  if (loading()) return {};
  TRY(log_.flush_for_exit());
  const bool by_default = request.save == ShutdownRequest::Save::kIfConfigured && saver_.has_save_points();
  return by_default || request.save == ShutdownRequest::Save::kYes ? saver_.save_now() : Status();
}

std::optional<StoredPosition> Persistence::position() const {
  if (loading()) return loaded_position_;
  return replication.position();
}

Status Persistence::write_rdb(bool aof_base, rdb::Sink sink) const {
  const SaveOptions options{saver_.options().compress, saver_.options().checksum, aof_base};
  return save_snapshot(server_.databases().tables(),
                       {position(), functions.codes(), scripts.texts(), server_.get<SharedUsers>().note(),
                        server_.get<Indexes>().definitions()},
                       options, std::move(sink));
}

Status Persistence::write_snapshot(rdb::Sink sink) const { return write_rdb(false, std::move(sink)); }

Status Persistence::write_aof_base(bool as_rdb, rdb::Sink sink) const {
  if (as_rdb) return write_rdb(true, std::move(sink));
  rdb::Writer out(std::move(sink));
  ByteBuffer request;
  const auto emit = [&](Argv argv) {
    request.clear();
    resp::Writer(request).bulks(argv);
    out.raw(request.view());
  };
  for (const std::string& code : functions.codes()) emit_command(emit, {"FUNCTION", "LOAD", code});
  for (const std::string& text : scripts.texts()) emit_command(emit, {"SCRIPT", "LOAD", text});
  if (const std::string users = server_.get<SharedUsers>().note(); !users.empty()) emit_command(emit, {"PING", users});
  server_.get<Indexes>().rebuild(emit);
  const Keyspace& tables = server_.databases().tables();
  for (std::size_t db = 0; db < tables.size(); ++db) {
    if (tables[db].size() > 0) emit_command(emit, {"SELECT", db});
    tables[db].for_each([&](const Record* record) { rebuild_key(*record, emit); });
  }
  if (const auto reached = position()) out.raw(position_annotation(*reached, std::nullopt));
  return out.flush();
}

Status Persistence::install(Snapshot snapshot) {
  TRY(functions.replace_all(snapshot.extras.functions));
  for (const std::string& text : snapshot.extras.scripts) scripts.add(text);
  server_.get<SharedUsers>().receive(snapshot.extras.users);
  for (const std::string& module : snapshot.skipped_modules) {
    log::warn("the state that module {} kept outside any key was not loaded", module);
  }
  server_.databases().replace(std::move(snapshot.keyspace));
  server_.get<Indexes>().restore(snapshot.extras.indexes);
  keys_loaded_ = server_.databases().total_keys();
  server_.keyspace().changes += keys_loaded_ + 1;  // The RDB file no longer matches.
  log_.data_replaced();
  return {};
}

control::Keeping Persistence::keeping() const {
  using enum control::Keeping;
  if (log_.options.enabled) return log_.options.sync == SyncPolicy::kAlways ? kSyncedLog : kLog;
  return saver_.has_save_points() ? kSnapshots : kNothing;
}

bool Persistence::syncs_always() const { return log_.syncs_always(); }

void Persistence::when_durable(std::function<void()> then) { log_.when_durable(std::move(then)); }

std::optional<std::uint64_t> Persistence::synced_offset() const { return log_.synced_offset(); }

void Persistence::on_replica_synced() { server_.get<AofCommands>().wake_waiters(); }

}  // namespace redoubt::server
