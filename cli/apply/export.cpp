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

Outcome export_fleet(const Session& session) {
  if (session.arguments.has("--json")) return Failure(Exit::kUsage, "this command has no JSON output");
  PresentFleet present = TRY(read_topology(session.api));
  present.hosts = TRY(session.api.list("/hosts"));
  for (const json::value& group : present.topology.at("groups").as_array()) {
    const std::string name = field(group, "name");
    present.settings[name] = TRY(session.api.get(path_to("/groups", name, "/settings")));
  }
  for (const json::value& cluster : present.topology.at("clusters").as_array()) {
    const std::string name = field(cluster, "name");
    present.cluster_settings[name] = TRY(session.api.get(path_to("/clusters", name, "/settings")));
  }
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
                      {kAs},
                      "redoubt export > fleet.yaml",
                      with_session(export_fleet)});
}

}  // namespace redoubt::cli
