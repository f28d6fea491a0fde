// Which functions and search indexes a move has brought to a group with no slots. If the move fails they go again,
// because nothing would tell the group when the source deletes one. The record is stored and replicated like them.
#pragma once

#include <set>
#include <string>
#include <string_view>

#include "server/engine/definitions.h"
#include "server/fleet/cluster/move_services.h"

namespace redoubt::server {

// All but the constructor is for a primary, between commands.
class ImportedDefinitions {
 public:
  ImportedDefinitions(Definitions& definitions, const MoveServices& services);

  void record(FunctionRef<void()> apply);  // What `apply` defines counts as imported.
  void keep();                             // They are now the group's own.
  void remove();

 private:
  bool receive(std::string_view note);
  void announce(std::string_view heading, std::string_view name);
  void run(std::string_view requests);

  const MoveServices& services_;
  std::set<std::string> names_;  // As in Definitions::removals().
};

}  // namespace redoubt::server
