#include "server/durability/persistence/persistence.h"

#include "common/base/log.h"
#include "common/base/service_manager.h"
#include "server/data/keyspace/databases.h"
#include "server/durability/persistence/draft_file.h"
#include "server/durability/persistence/loader.h"
#include "server/durability/persistence/saver.h"
#include "server/durability/persistence/set_aside.h"
#include "server/durability/persistence/snapshot.h"
#include "server/engine/dispatcher.h"
#include "server/engine/info.h"
#include "server/net/shutdown.h"

namespace redoubt::server {

Persistence::Persistence(Registry& registry, net::Scheduler& scheduler, Disk& disk, const net::Threads& threads,
                         Databases& databases, Dispatcher& dispatcher, Clients& clients, Shutdown& shutdown,
                         LiveData& data, Saver& saver, SetAside& set_aside, AppendLog& log)
    : scheduler_(scheduler),
      disk_(disk),
      databases_(databases),
      definitions_(registry.definitions),
      dispatcher_(dispatcher),
      clients_(clients),
      data_(data),
      saver_(saver),
      set_aside_(set_aside),
      log_(log),
      aof_commands_(registry, clients, data, saver, log) {
  dispatcher.add_gate(GateOrder::kLoading, *this);
  shutdown.add_step([this](const ShutdownRequest& request) { return save_for_exit(request); });
  shutdown.exiting.connect([this] { seal(); });
  log.advanced.connect([this] { data_.replication.on_synced(); });
  registry.info.add("Persistence", [this](InfoWriter& info) {
    info.field("loading", loading());
    info.field("async_loading", false);
    info.field("rdb_last_load_keys_loaded", keys_loaded_);
    if (loader_) loader_->write_info(info);
  });
  registry.info.add("Stats", [&threads](InfoWriter& info) {
    info.field("latest_fork_usec", threads.forks().latest.count());
    info.field("total_forks", threads.forks().total);
  });
}

Persistence::~Persistence() = default;

void Persistence::start() {
  // Later commands in the AOF may count on a key whose time has passed by now.
  ++databases_.context().write_pauses;
  scheduler_.post([this] { or_throw(load()); });
}

Status Persistence::load() {
  loader_ = std::make_unique<Loader>(scheduler_, disk_, databases_, dispatcher_, clients_, *this);
  const Result<bool> resume = load_files();
  const bool has_cut = loader_->has_cut();
  std::optional<StoredPosition> stored = std::exchange(loader_, nullptr)->position();
  if (!resume && !home_) return resume.error();
  if (!resume) {
    log::error("{}; this node has no data until its group gives it a copy", resume.error().message);
    data_.unreadable = resume.error();
    stored.reset();
    TRY(install({.keyspace = Keyspace(databases_.count())}));
  }
  if (stored && home_) {
    stored = home_->named(*stored);
    if (const auto place = home_->place_of(*stored)) proof().inherit(home_->group, *place, stored->exact && !has_cut);
  }
  saver_.mark_clean();
  // Whoever learns that loading is over may write at once, so the log must be open by then.
  data_.loaded_position = stored && stored->exact ? stored : std::nullopt;
  if (const Status opened = resume ? log_.open(*resume) : Status(); !opened) {
    if (*resume || !home_) return opened;  // A member goes on, and tries again to write a first base.
  }
  enabled = data_.loading = false;
  --databases_.context().write_pauses;
  data_.replication.on_loaded(stored);
  dispatcher_.reconsider();
  notify_ready();
  return {};
}

// Returns whether the AOF can go on from the files that it has.
Result<bool> Persistence::load_files() {
  const Instant began = scheduler_.now();
  const std::string rdb_path = saver_.options().file;
  Result<std::vector<std::string>> surveyed = log_.directory.survey();
  std::vector<std::string> aof_paths;
  if (log_.options.enabled || home_) aof_paths = TRY(std::move(surveyed));
  log_.has_unloaded_files = !log_.options.enabled && !home_ && !log_.directory.files_on_disk().empty();
  if (log_.has_unloaded_files)
    log::warn("the AOF in {} is not loaded, since appendonly is no", log_.directory.directory);

  const bool has_rdb = disk_.may_exist(rdb_path);
  if (aof_paths.empty() && !has_rdb) return false;
  FileChoice choice{.loads_aof = !aof_paths.empty()};
  if (choice.loads_aof && has_rdb) {
    choice = TRY(choose_file(disk_, {rdb_path, aof_paths, log_.directory.fingerprint(), log_.options.enabled}, home_));
  }
  log_.has_unloaded_files |= !choice.loads_aof && choice.other_may_hold_more;
  TRY(choice.loads_aof ? loader_->load_aof(aof_paths, log_.options.cut_torn_tail) : loader_->load_rdb(rdb_path));
  log::info("loaded {} keys from {} in {} ms", databases_.total_keys(), choice.loads_aof ? "the AOF" : rdb_path,
            std::chrono::floor<Millis>(scheduler_.now() - began).count());
  if (choice.loads_aof && choice.other_may_hold_more) TRY(set_aside_.move({rdb_path}));
  return choice.loads_aof && log_.directory.has_manifest();
}

Status Persistence::set_unreadable_files_aside() {
  if (!data_.unreadable) return {};
  std::vector<std::string> files = log_.directory.files_on_disk();
  for (const std::string& file : {log_.directory.prefix, saver_.options().file}) {
    if (disk_.may_exist(file)) files.push_back(file);
  }
  if (!files.empty()) TRY(set_aside_.move(files));
  data_.unreadable.reset();
  log_.has_unloaded_files = false;
  std::ignore = log_.open(false);  // It says why it failed, and tries again.
  return {};
}

void Persistence::set_data_aside(std::function<void(Status)> done) {
  if (data_.unreadable) return done(set_unreadable_files_aside());
  const std::uint64_t changes = databases_.context().changes;
  if (changes_set_aside_ == changes) return done({});
  set_aside_.save([this](rdb::Sink sink) { return write_snapshot(std::move(sink)); },
                  [this, changes, done = std::move(done)](const Status& saved) {
                    if (saved) changes_set_aside_ = changes;
                    done(saved);
                  });
}

Status Persistence::discard(FunctionRef<void()> forget_position) {
  TRY(set_unreadable_files_aside());
  TRY(proof().forget());
  if (const std::string& snapshot = saver_.options().file; disk_.may_exist(snapshot)) {
    TRY(remove_file(disk_, snapshot));
    TRY(disk_.sync_name(snapshot));
  }
  forget_position();
  TRY(install({.keyspace = Keyspace(databases_.count())}));
  return log_.on() || !log_.directory.files_on_disk().empty() ? log_.rewrite_now() : Status();
}

void Persistence::data_renamed() { log_.on() ? log_.note_snapshot() : saver_.relabel(); }

bool Persistence::sync_renaming() {
  const std::optional<StoredPosition> position = data_.position();
  const std::optional<StoredPosition>& synced = log_.synced_position();
  const bool log_is_behind = log_.on() && position && (!synced || synced->group != position->group);
  if (log_is_behind) log_.request_sync();
  return !log_is_behind && !saver_.is_mislabelled();
}

bool Persistence::is_failing() const { return log_.is_failing() || saver_.is_failing(); }
Signal<>& Persistence::began_failing() { return log_.began_failing; }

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
  if (!data_.may_write_files()) return {};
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
  const std::optional<StoredPosition> reached = data_.position();
  if (!saved_for_exit_ || !reached || reached->epoch == 0 || proof().group().empty()) return;
  if (reached->group == proof().group()) proof().seal(reached->place());
}

Status Persistence::install(Snapshot snapshot) {
  TRY(definitions_.restore(snapshot.extras.definitions));
  for (const std::string& module : snapshot.skipped_modules) {
    log::warn("the state that module {} kept outside any key was not loaded", module);
  }
  databases_.replace(std::move(snapshot.keyspace));
  keys_loaded_ = databases_.total_keys();
  databases_.context().changes += keys_loaded_ + 1;  // The RDB file no longer matches.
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

void Persistence::on_replica_synced() { aof_commands_.wake_waiters(); }

}  // namespace redoubt::server
