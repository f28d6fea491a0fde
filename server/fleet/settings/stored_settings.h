// The settings that the topology keeps for this node's group, which outrank its own.
// - A copy in the node's directory holds from the start, before the data loads. A node in no group keeps its last ones.
// - CONFIG SET replaces one until the node restarts or the group's settings are next changed.
// - What cannot be stored or applied is reported in INFO and tried again. The node takes its role all the same.
// - A managed node for which neither `save` nor `appendonly` is configured uses the AOF.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "common/base/clock.h"
#include "common/base/result.h"
#include "common/topology/node_settings.h"

namespace redoubt {
class Disk;
}
namespace redoubt::config {
struct Setting;
class Settings;
}  // namespace redoubt::config
namespace redoubt::topology {
struct NodeView;
}

namespace redoubt::server {

class AppendLog;
class ConfigCommands;
class Info;
class InfoWriter;
class Replication;
class Ticker;
struct Registry;

class StoredSettings {
 public:
  using Values = std::map<std::string, std::string>;

  StoredSettings(Registry& registry, const Clock& clock, Disk& disk, Ticker& ticker, ConfigCommands& config_commands,
                 const AppendLog& append_log, const Replication& replication);
  void start();  // After Membership has started.

  // The settings that the file and the flags named. Call it before start().
  void note_given(std::set<std::string> names) { configured_ = std::move(names); }
  // For a view that names this run, before the node takes its role.
  void follow(const topology::NodeView& view);

  // Fails unless a group may set it.
  Result<const config::Setting*> find(std::string_view name) const;
  // Every setting's value if the group's were `wanted`, without the secrets.
  Result<Values> preview(const topology::NodeSettings& wanted) const;
  Values present() const;
  // Undoes any CONFIG SET of the group's settings. False while they are not yet `wanted`.
  Result<bool> enforce(const topology::NodeSettings& wanted);
  const Info& info() const { return info_; }

 private:
  // Writes the node's own settings, and none of the group's, to its config file.
  Status rewrite_file(const std::string& path);
  bool defaults_to_aof() const;
  Values targets(const topology::NodeSettings& wanted) const;
  bool is_overridden(const std::string& name) const;
  void take(topology::NodeSettings wanted);
  void settle();
  void write_info(InfoWriter& info) const;

  const config::Settings& settings_;
  const Info& info_;
  const Clock& clock_;
  Disk& disk_;
  const Replication& replication_;
  std::set<std::string> configured_;
  Values own_;  // As of the start or the last CONFIG REWRITE: what a setting returns to.
  topology::NodeSettings group_;
  bool managed_ = false;
  bool stored_ = true;
  Values due_;      // Not yet applied.
  Values applied_;  // As the node spells them.
  std::optional<Error> failure_;
  Instant last_attempt_;
};

}  // namespace redoubt::server
