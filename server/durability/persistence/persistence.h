// Joins the parts of persistence to the node's life: loading at start-up, and saving at shutdown.
#pragma once

#include <memory>

#include "server/durability/persistence/file_choice.h"
#include "server/durability/persistence/storage.h"
#include "server/engine/gate.h"
#include "server/engine/server.h"

namespace redoubt::server {

class AppendLog;
class Loader;
class Proof;
class Saver;
class SetAside;
struct ShutdownRequest;

// Add it after Shutdown. As a Gate it refuses commands while the data loads.
class Persistence final : public Module, public Storage, private Gate {
 public:
  explicit Persistence(Server& server);
  ~Persistence() override;
  void start() override;

  bool loading() const override { return enabled; }
  control::Keeping keeping() const override;
  Status write_snapshot(rdb::Sink sink) const override;
  Status install(Snapshot snapshot) override;
  void when_durable(std::function<void()> then) override;
  std::optional<std::uint64_t> synced_offset() const override;
  void on_replica_synced() override;

  std::optional<StoredPosition> position() const;
  Status write_aof_base(bool as_rdb, rdb::Sink sink) const;
  bool holds_data() const;
  bool is_failing() const;  // So that writes are refused.
  Proof& proof();
  // Before the node confirms anything in this group, whose record has it in the run `recorded`, if at all.
  void begin_serving(const topology::GroupId& group, const topology::RunId& recorded);

  // For a member of a group, before the data loads. It then starts empty if it cannot read its files, and leaves
  // them alone until they are set aside.
  void set_home(Home home) { home_ = std::move(home); }
  const std::optional<Error>& unreadable() const { return unreadable_; }
  bool may_write_files() const { return !loading() && !unreadable_; }
  Status set_unreadable_files_aside();
  // Before the AOF is replaced: one that was not loaded may hold what no other file does.
  Status set_unloaded_log_aside();
  // Keeps the data in memory as a file. It must not change until `done` is called.
  void set_data_aside(std::function<void(Status)> done);
  // The data has become a group's, which its files must say.
  void data_renamed();

 private:
  Verdict admit(const Request& request) override;
  Status load();
  Result<bool> load_files();
  Result<bool> prefers_log(const std::vector<std::string>& aof_paths);
  void seal();
  Status save_for_exit(const ShutdownRequest& request);
  Status write_rdb(bool aof_base, rdb::Sink sink) const;

  Server& server_;
  Saver& saver_;
  AppendLog& log_;
  SetAside& set_aside_;
  std::optional<Home> home_;
  std::optional<Error> unreadable_;
  bool log_is_unloaded_ = false;
  bool saved_for_exit_ = false;
  std::optional<std::uint64_t> changes_set_aside_;  // The count of changes at which the data was last set aside.
  std::unique_ptr<Loader> loader_;
  std::optional<StoredPosition> loaded_position_;  // Stands in until replication has taken it over.
  std::size_t keys_loaded_ = 0;
};

}  // namespace redoubt::server
