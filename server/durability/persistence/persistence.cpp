#include "server/durability/persistence/persistence.h"

#include "common/base/log.h"
#include "common/base/service_manager.h"
#include "common/net/event_loop.h"
#include "server/data/codecs/codec.h"
#include "server/data/keyspace/databases.h"
#include "server/durability/persistence/aof_commands.h"
#include "server/durability/persistence/child_process.h"
#include "server/durability/persistence/draft_file.h"
#include "server/durability/persistence/dump_commands.h"
#include "server/durability/persistence/loader.h"
#include "server/durability/persistence/saver.h"
#include "server/durability/persistence/set_aside.h"
#include "server/durability/persistence/snapshot.h"
#include "server/engine/dispatcher.h"
#include "server/engine/info.h"
#include "server/net/shutdown.h"

namespace redoubt::server {

Persistence::Persistence(Server& server)
    : server_(server), saver_(server.add<Saver>()), log_(server.add<AppendLog>()), set_aside_(server.add<SetAside>()) {
  server.add<AofCommands>();
  add_dump_commands(server);
  add_migrate_command(server);
  server.dispatcher().add_gate(GateOrder::kLoading, *this);
  server.get<Shutdown>().add_step([this](const ShutdownRequest& request) { return save_for_exit(request); });
  server.get<Shutdown>().exiting.connect([this] { seal(); });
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
  loader_ = std::make_unique<Loader>(server_);
  const Result<bool> resume = load_files();
  const bool has_cut = loader_->has_cut();
  std::optional<StoredPosition> stored = std::exchange(loader_, nullptr)->position();
  if (!resume && !home_) return resume.error();
  if (!resume) {
    log::error("{}; this node has no data until its group gives it a copy", resume.error().message);
    unreadable_ = resume.error();
    stored.reset();
    TRY(install({.keyspace = Keyspace(server_.databases().count())}));
  }
  if (stored && home_) {
    stored = home_->named(*stored);
    if (const auto place = home_->place_of(*stored)) proof().inherit(home_->group, *place, stored->exact && !has_cut);
  }
  saver_.mark_clean();
  // Whoever learns that loading is over may write at once, so the log must be open by then.
  loaded_position_ = stored && stored->exact ? stored : std::nullopt;
  if (const Status opened = resume ? log_.open(*resume) : Status(); !opened) {
    if (*resume || !home_) return opened;  // A member goes on, and tries again to write a first base.
  }
  enabled = false;
  --server_.keyspace().write_pauses;
  replication.on_loaded(stored);
  server_.dispatcher().reconsider();
  notify_ready();
  return {};
}

// Returns whether the AOF can go on from the files that it has.
Result<bool> Persistence::load_files() {
  const Instant began = monotonic_now();
  const std::string rdb_path = saver_.options().file;
  std::vector<std::string> aof_paths;
  if (log_.options.enabled || home_) aof_paths = TRY(log_.directory.survey());
  log_is_unloaded_ = !log_.options.enabled && !home_ && !log_.directory.files_on_disk().empty();
  if (log_is_unloaded_) log::warn("the AOF in {} is not loaded, since appendonly is no", log_.directory.directory);

  const bool from_log = !aof_paths.empty() && TRY(prefers_log(aof_paths));
  if (!from_log && !may_exist(rdb_path)) return false;
  TRY(from_log ? loader_->load_aof(aof_paths, log_.options.cut_torn_tail) : loader_->load_rdb(rdb_path));
  log::info("loaded {} keys from {} in {} ms", server_.databases().total_keys(), from_log ? "the AOF" : rdb_path,
            std::chrono::floor<Millis>(monotonic_now() - began).count());
  return from_log && log_.directory.has_manifest();
}

Result<bool> Persistence::prefers_log(const std::vector<std::string>& aof_paths) {
  if (!home_ || !may_exist(saver_.options().file)) return true;
  const std::optional<topology::Position> log = home_->place_of(TRY(peek_aof(aof_paths)));
  const Result<StoredPosition> peeked = peek_rdb(saver_.options().file);
  // While the AOF is on, it is never behind.
  if (!peeked && log && log_.options.enabled) return true;
  if (!peeked) return peeked.error();
  const std::optional<topology::Position> rdb = home_->place_of(*peeked);
  const bool prefers = log == rdb ? log_.options.enabled : log > rdb;
  // Only within one epoch is the snapshot sure to hold all that the AOF does.
  log_is_unloaded_ = !prefers && (!log || log->epoch != rdb->epoch);
  return prefers;
}

Status Persistence::set_unreadable_files_aside() {
  if (!unreadable_) return {};
  std::vector<std::string> files = log_.directory.files_on_disk();
  for (const std::string& file : {log_.directory.prefix, saver_.options().file}) {
    if (may_exist(file)) files.push_back(file);
  }
  if (!files.empty()) TRY(set_aside_.move(files));
  unreadable_.reset();
  log_is_unloaded_ = false;
  std::ignore = log_.open(false);  // It says why it failed, and tries again.
  return {};
}

Status Persistence::set_unloaded_log_aside() {
  const std::vector<std::string> files = log_is_unloaded_ ? log_.directory.files_on_disk() : std::vector<std::string>();
  if (!files.empty()) TRY(set_aside_.move(files));
  log_is_unloaded_ = false;
  return {};
}

void Persistence::set_data_aside(std::function<void(Status)> done) {
  if (unreadable_) return done(set_unreadable_files_aside());
  const std::uint64_t changes = server_.keyspace().changes;
  if (changes_set_aside_ == changes) return done({});
  set_aside_.save([this](rdb::Sink sink) { return write_snapshot(std::move(sink)); },
                  [this, changes, done = std::move(done)](const Status& saved) {
                    if (saved) changes_set_aside_ = changes;
                    done(saved);
                  });
}

void Persistence::data_renamed() { log_.on() ? log_.note_snapshot() : saver_.save_again(); }

bool Persistence::holds_data() const {
  return server_.databases().total_keys() > 0 || unreadable_ || server_.registry.definitions.hold_data();
}

bool Persistence::is_failing() const { return log_.is_failing() || saver_.is_failing(); }

void Persistence::begin_serving(const topology::GroupId& group, const topology::RunId& recorded) {
  proof().serve(group, recorded);
  log_.update_proof();
}

Proof& Persistence::proof() { return log_.proof; }

Verdict Persistence::admit(const Request& request) {
  if (request.command.has(Flag::kLoading)) return Verdict::admit();
  return Verdict::refuse({"LOADING Redis is loading the dataset in memory"});
}

Status Persistence::save_for_exit(const ShutdownRequest& request) {
  saved_for_exit_ = false;
  if (!may_write_files()) return {};
  TRY(log_.flush_for_exit());
  if (request.save == ShutdownRequest::Save::kNo) {
    if (home_) std::ignore = proof().forget();
    return {};
  }
  const bool saves = request.save == ShutdownRequest::Save::kYes || saver_.has_save_points();
  if (saves) TRY(saver_.save_now());
  saved_for_exit_ = saves || log_.on();
  return {};
}

void Persistence::seal() {
  const std::optional<StoredPosition> reached = position();
  if (!saved_for_exit_ || !reached || reached->epoch == 0 || proof().group().empty()) return;
  if (reached->group == proof().group()) proof().seal(reached->place());
}

std::optional<StoredPosition> Persistence::position() const {
  if (loading()) return loaded_position_;
  return replication.position();
}

Status Persistence::write_rdb(bool aof_base, rdb::Sink sink) const {
  if (unreadable_) return error("the files that could not be loaded are left as they are");
  const SaveOptions options{saver_.options().compress, saver_.options().checksum, aof_base};
  return save_snapshot(server_.databases().tables(), {position(), server_.registry.definitions.save()}, options,
                       std::move(sink));
}

Status Persistence::write_snapshot(rdb::Sink sink) const { return write_rdb(false, std::move(sink)); }

Status Persistence::write_aof_base(bool as_rdb, rdb::Sink sink) const {
  if (as_rdb || unreadable_) return write_rdb(true, std::move(sink));
  rdb::Writer out(std::move(sink));
  ByteBuffer request;
  const auto emit = [&](Argv argv) {
    request.clear();
    resp::Writer(request).bulks(argv);
    out.raw(request.view());
  };
  server_.registry.definitions.rebuild(emit);
  const Keyspace& tables = server_.databases().tables();
  for (std::size_t db = 0; db < tables.size(); ++db) {
    if (tables[db].size() > 0) emit_command(emit, {"SELECT", db});
    tables[db].for_each([&](const Record* record) { rebuild_key(*record, emit); });
  }
  if (const auto reached = position()) out.raw(position_annotation(*reached, std::nullopt));
  return out.flush();
}

Status Persistence::install(Snapshot snapshot) {
  TRY(server_.registry.definitions.restore(snapshot.extras.definitions));
  for (const std::string& module : snapshot.skipped_modules) {
    log::warn("the state that module {} kept outside any key was not loaded", module);
  }
  server_.databases().replace(std::move(snapshot.keyspace));
  keys_loaded_ = server_.databases().total_keys();
  server_.keyspace().changes += keys_loaded_ + 1;  // The RDB file no longer matches.
  if (loading()) return {};
  if (home_) std::ignore = proof().forget();  // If that fails, the log finds it out before any confirmation.
  log_.data_replaced();
  saver_.save_again();
  return {};
}

control::Keeping Persistence::keeping() const {
  using enum control::Keeping;
  if (log_.options.enabled) return log_.options.sync == SyncPolicy::kAlways ? kSyncedLog : kLog;
  return saver_.has_save_points() ? kSnapshots : kNothing;
}

void Persistence::when_durable(std::function<void()> then) { log_.when_durable(std::move(then)); }

std::optional<std::uint64_t> Persistence::synced_offset() const { return log_.synced_offset(); }

void Persistence::on_replica_synced() { server_.get<AofCommands>().wake_waiters(); }

}  // namespace redoubt::server
