// Joins the parts of persistence to the node's life: loading at start-up, and saving at shutdown.
#pragma once

#include <memory>

#include "common/base/function_ref.h"
#include "common/base/signal.h"
#include "server/durability/persistence/aof_commands.h"
#include "server/durability/persistence/file_choice.h"
#include "server/durability/persistence/live_data.h"
#include "server/durability/persistence/storage.h"
#include "server/engine/gate.h"

namespace redoubt::server {

class Loader;
class Shutdown;
struct ShutdownRequest;

// As a Gate it refuses commands while the data loads.
class Persistence final : public Storage, private Gate {
 public:
  Persistence(Registry& registry, net::Scheduler& scheduler, Disk& disk, const net::Threads& threads,
              Databases& databases, Dispatcher& dispatcher, Clients& clients, Shutdown& shutdown, LiveData& data,
              Saver& saver, SetAside& set_aside, AppendLog& log);
  ~Persistence() override;
  void start();

  ReplicationHooks& hooks() override { return data_.replication; }
  bool loading() const override { return data_.loading; }
  control::Keeping keeping() const override;
  const Codecs& codecs() const override { return data_.codecs(); }
  Status write_snapshot(rdb::Sink sink) const override { return data_.write_snapshot(std::move(sink)); }
  Status write_keyless_snapshot(bool with_functions, rdb::Sink sink) const override {
    return data_.write_keyless_snapshot(with_functions, std::move(sink));
  }
  Status install(Snapshot snapshot) override;
  void when_durable(std::function<void()> then) override;
  std::optional<std::uint64_t> synced_offset() const override;
  void on_replica_synced() override;

  bool holds_data() const { return data_.holds_data(); }
  bool is_failing() const;  // So that writes are refused.
  Signal<>& began_failing();
  Proof& proof();
  // Before the node confirms anything in this group, whose record has it in the run `recorded`, if at all.
  void begin_serving(const topology::GroupId& group, const topology::RunId& recorded);

  // For a member of a group, before the data loads. It then starts empty if it cannot read its files, and leaves
  // them alone until they are set aside.
  void set_home(Home home) { home_ = std::move(home); }
  const std::optional<Error>& unreadable() const { return data_.unreadable; }
  Status set_unreadable_files_aside();
  // Keeps the data in memory as a file. It must not change until `done` is called.
  void set_data_aside(std::function<void(Status)> done);
  // Empties the memory and the files. A crash leaves either all the data or none. `forget_position` is called once the
  // data is sure to go.
  Status discard(FunctionRef<void()> forget_position);
  // The data has become a group's, or has ceased to be one's, which its files must say.
  void data_renamed();
  // True once they would say so after a power cut too. Until then each call asks for a sync of the AOF.
  bool sync_renaming();

 private:
  Verdict admit(const Request& request) override;
  Status load();
  Result<bool> load_files();
  void seal();
  Status save_for_exit(const ShutdownRequest& request);

  net::Scheduler& scheduler_;
  Disk& disk_;
  Databases& databases_;
  Definitions& definitions_;
  Dispatcher& dispatcher_;
  Clients& clients_;
  LiveData& data_;
  Saver& saver_;
  SetAside& set_aside_;
  AppendLog& log_;
  AofCommands aof_commands_;
  std::optional<Home> home_;
  bool saved_for_exit_ = false;
  std::optional<std::uint64_t> changes_set_aside_;  // The count of changes at which the data was last set aside.
  std::unique_ptr<Loader> loader_;
  std::size_t keys_loaded_ = 0;
};

}  // namespace redoubt::server
