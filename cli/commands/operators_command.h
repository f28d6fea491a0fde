#pragma once

#include <map>
#include <string>

#include "cli/framework/session.h"

namespace redoubt::cli {

// Has `subject` restarted: by --exec, or else by telling the operator to do so. The command finds `variables` in its
// environment, so no name passes through the shell's parser. Says whether it succeeded.
bool restart_by_operator(const Session& session, const std::string& subject,
                         const std::map<std::string, std::string>& variables);

}  // namespace redoubt::cli
