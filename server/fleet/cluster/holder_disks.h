// Gets a group's data onto the disks of all the nodes that hold it, so that a move makes nothing less durable.
// - The primary asks through its stream, with a PING that older and stock replicas pass over. A request is named by
//   its place in the stream, so an answer to a later one covers it too.
// - A node syncs its AOF, or without one saves a snapshot that it begins after the request. A replica tells its
//   primary with REPLCONF FILES.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "common/base/disk.h"
#include "common/base/function_ref.h"
#include "common/base/signal.h"
#include "common/net/address.h"
#include "common/net/scheduler.h"
#include "server/durability/persistence/append_log.h"
#include "server/durability/replication/files_report.h"

namespace redoubt::server {

class Membership;
class Replication;
class Saver;
class Ticker;
struct NodeFacts;
struct Registry;

class HolderDisks {
 public:
  using SaveId = topology::ReplOffset;

  HolderDisks(Registry& registry, net::Scheduler& scheduler, const Disk& disk, Ticker& ticker, const NodeFacts& facts,
              AppendLog& log, Saver& saver, Replication& replication, const Membership& membership);

  // These are for a primary, between commands.
  bool keep_files() const;
  SaveId ask_to_save();
  void ask_again(SaveId id);  // For a holder that has connected since.
  // Whether every holder has saved; false if none was asked. Fails if one could not, or cannot write its AOF.
  Result<bool> have_saved(std::optional<SaveId> id) const;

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
  void receive(std::string_view note);  // The argument of any PING in the stream.
  void request(SaveId id);
  void step();
  void begin_attempt();
  void follow_attempt();
  void end_attempt(std::string failure);
  void tell_primary();

  const Clock& clock_;
  const Disk& disk_;
  const NodeFacts& facts_;
  AppendLog& log_;
  Saver& saver_;
  Replication& replication_;
  const Membership& membership_;
  net::DeferredTask stepper_;

  SaveId asked_{};
  bool due_ = false;  // No attempt has begun since the latest request.
  std::optional<Attempt> attempt_;
  SaveId answered_{};
  std::string failure_;
  std::optional<FilesReport> told_;
};

}  // namespace redoubt::server
