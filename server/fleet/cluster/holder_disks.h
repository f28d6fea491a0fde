// Gets a group's data onto the disks of all the nodes that hold it, so that a move makes nothing less durable.
// - The primary asks through its stream, with a PING that older and stock replicas pass over. A request is named by
//   its place in the stream, so an answer to a later one covers it too.
// - A node syncs its AOF, or without one saves a snapshot that it begins after the request. A replica tells its
//   primary with REPLCONF FILES.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "common/base/function_ref.h"
#include "server/durability/persistence/append_log.h"
#include "server/durability/replication/files_report.h"
#include "server/engine/idle_task.h"
#include "server/engine/server.h"

namespace redoubt::server {

class Fleet;
class Replication;
class Saver;

class HolderDisks final : public Module {
 public:
  using SaveId = topology::ReplOffset;

  explicit HolderDisks(Server& server);

  // These are for a primary, between commands.
  bool keep_files() const;
  SaveId ask_to_save();
  void ask_again(SaveId id);  // For a holder that has connected since.
  // Whether every holder has saved; false if none was asked. Fails if one could not, or cannot write its AOF.
  Result<bool> have_saved(std::optional<SaveId> id) const;

  void receive(std::string_view note);  // The argument of any PING in the stream.

  Signal<> changed;  // have_saved() may answer otherwise.

 private:
  struct Attempt {
    SaveId id;
    std::optional<AppendLog::Mark> mark;  // Nothing for a snapshot.
  };
  // The report is null for a holder that is out of touch.
  using VisitHolder = FunctionRef<void(const net::Address&, const FilesReport*)>;

  void for_each_holder(VisitHolder visit) const;
  FilesReport own_report() const;
  void request(SaveId id);
  void step();
  void begin_attempt();
  void follow_attempt();
  void end_attempt(std::string failure);
  void tell_primary();

  Server& server_;
  const Fleet& fleet_;
  Replication& replication_;
  AppendLog& log_;
  Saver& saver_;
  IdleTask stepper_;

  SaveId asked_{};
  bool due_ = false;  // No attempt has begun since the latest request.
  std::optional<Attempt> attempt_;
  SaveId answered_{};
  std::string failure_;
  std::optional<FilesReport> told_;
};

}  // namespace redoubt::server
