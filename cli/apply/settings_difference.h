// How the nodes' settings of a group or cluster differ from those in a file. No clock, socket or disk.
#pragma once

#include <set>

#include "cli/apply/fleet_file.h"
#include "cli/apply/step.h"

namespace redoubt::cli {

// A fleet keeps a setting under its main name, though a file may use Redis's older one.
std::string main_name(std::string name);

struct SettingsChange {
  json::object settings;  // As the API takes them.
  std::string words;      // With the old values.

  json::object values() const;  // Without the removals.
};

struct SettingsContext {
  const json::value* now = nullptr;  // What GET .../settings answers. Null for what is yet to be made.
  std::set<std::string> overridden;  // By a group of this cluster, so its nodes differ on purpose.
  std::set<std::string> erased;      // By an earlier step, whatever `now` says.
};

// `what` names the group or cluster.
Result<SettingsChange> changed_settings(const std::string& what, const WantedSettings& wanted,
                                        const SettingsContext& context);
Step settings_step(const std::string& what, const std::string& path, const SettingsChange& change,
                   const json::value* now);

}  // namespace redoubt::cli
