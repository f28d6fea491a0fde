#include "server/fleet/cluster/shared_definitions.h"

#include <utility>

namespace redoubt::server {

std::string SharedDefinitions::take_changes(const Definitions& definitions) {
  std::string commands;
  definitions.rebuild([&](resp::Argv command) { commands += resp::encode_request(command); }, /*for_move=*/true);
  if (commands == commands_) return {};
  commands_ = commands;

  std::string removals;
  for (const auto& [name, removal] : std::exchange(removals_, definitions.removals())) {
    if (!removals_.contains(name)) removals += removal;
  }
  return removals + commands;
}

}  // namespace redoubt::server
