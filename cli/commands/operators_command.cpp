#include "cli/commands/operators_command.h"

#include <sys/wait.h>

#include <cstdlib>

namespace redoubt::cli {

bool restart_by_operator(const Session& session, const std::string& subject,
                         const std::map<std::string, std::string>& variables) {
  if (!session.arguments.has("--exec")) {
    session.say(fmt::format("Restart {} now", subject));
    return true;
  }
  session.say("Restarting " + subject);
  for (const auto& [name, value] : variables) setenv(name.c_str(), value.c_str(), 1);
  const int status = std::system(fmt::format("exec >&2\n{}", session.arguments.text("--exec")).c_str());
  return WIFEXITED(status) && WEXITSTATUS(status) == 0;
}

}  // namespace redoubt::cli
