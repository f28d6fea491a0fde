#include <cerrno>
#include <cstdio>
#include <cstring>

#include "cli/apply/description.h"
#include "cli/commands/commands.h"
#include "cli/framework/session.h"

namespace redoubt::cli {

namespace {

const Option kAs = choice("--as", {"auto", "sizes", "addresses"},
                          "auto, the default, gives sizes where nodes announce themselves, and otherwise addresses.");
const Option kAsOfBackup = text("--backup", "A backup's id. Prints the fleet as it was when that was taken.");

Result<PresentFleet, Failure> read_whole_fleet(const Api& api) {
  PresentFleet present = TRY(read_topology(api));
  present.hosts = TRY(api.list("/hosts"));
  for (const json::value& group : present.topology.at("groups").as_array()) {
    const std::string name = field(group, "name");
    present.settings[name] = TRY(api.get(path_to("/groups", name, "/settings")));
  }
  for (const json::value& cluster : present.topology.at("clusters").as_array()) {
    const std::string name = field(cluster, "name");
    present.cluster_settings[name] = TRY(api.get(path_to("/clusters", name, "/settings")));
  }
  return present;
}

Result<PresentFleet, Failure> read_fleet_of_backup(const Api& api, const std::string& id) {
  const json::value backup = TRY(api.get(path_to("/backups", id)));
  const json::value& fleet = backup.at("fleet");
  PresentFleet then;
  then.topology = fleet.at("topology");
  then.hosts = fleet.at("hosts");
  for (const auto& entry : fleet.at("group_settings").as_object()) then.settings[entry.key()] = entry.value();
  for (const auto& entry : fleet.at("cluster_settings").as_object()) then.cluster_settings[entry.key()] = entry.value();
  return then;
}

Outcome export_fleet(const Session& session) {
  if (session.arguments.has("--json")) return Failure(Exit::kUsage, "this command has no JSON output");
  const std::string backup = session.arguments.text(kAsOfBackup.name);
  if (session.arguments.has(kAsOfBackup.name) && backup.empty()) return Failure(Exit::kUsage, "--backup needs an id");
  const PresentFleet present =
      TRY(backup.empty() ? read_whole_fleet(session.api) : read_fleet_of_backup(session.api, backup));
  const std::string as = session.arguments.text(kAs.name);
  const Naming naming = as == "sizes" ? Naming::kSizes : as == "addresses" ? Naming::kAddresses : Naming::kAuto;
  const std::string text = write_fleet_file(describe_fleet(present, naming));
  // A file that is cut short would have --prune delete the rest.
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    return Failure(error("cannot write the file: {}", std::strerror(errno)));
  }
  return {};
}

}  // namespace

void add_export_command(Commands& commands) {
  commands.push_back({"export",
                      "Print the fleet as a YAML file that `apply` takes.",
                      {kAs, kAsOfBackup},
                      "redoubt export > fleet.yaml",
                      with_session(export_fleet)});
}

}  // namespace redoubt::cli
