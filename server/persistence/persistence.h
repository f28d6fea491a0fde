// Joins the parts of persistence to the node's life: loading at start-up, and saving at shutdown.
#pragma once

#include <memory>

#include "server/core/gate.h"
#include "server/core/server.h"
#include "server/persistence/storage.h"

namespace redoubt::server {

class AppendLog;
class Loader;
class Saver;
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
  bool syncs_always() const override;
  void when_durable(std::function<void()> then) override;
  std::optional<std::uint64_t> synced_offset() const override;
  void on_replica_synced() override;

  std::optional<StoredPosition> position() const;
  Status write_aof_base(bool as_rdb, rdb::Sink sink) const;

 private:
  Verdict admit(const Request& request) override;
  Status load();
  Status save_for_exit(const ShutdownRequest& request);
  Status write_rdb(bool aof_base, rdb::Sink sink) const;

  Server& server_;
  Saver& saver_;
  AppendLog& log_;
  std::unique_ptr<Loader> loader_;
  std::optional<StoredPosition> loaded_position_;  // Stands in until replication has taken it over.
  std::size_t keys_loaded_ = 0;
};

}  // namespace redoubt::server
