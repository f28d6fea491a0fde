// One change of a plan, with what must hold before it and how to find out beforehand whether it would be refused.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "cli/framework/api.h"

namespace redoubt::cli {

// A request to be sent as a dry run before any step is taken.
struct Rehearsal {
  Request request;
  // It builds on earlier steps, so only its form and the caller's role can be judged yet.
  bool is_early = false;
  // If there is one, the request only asks, so it is sent as it is, and this turns the answer into notes.
  std::function<Result<std::vector<std::string>>(const json::value&)> judge;
};

// A group whose primary must serve, with these nodes in sync.
struct SyncPoint {
  std::string group;
  std::vector<std::string> nodes;
  // If the primary is then none of those nodes, the group switches over to this one. A failover can change the primary
  // at any time, so that is decided only when the step is taken.
  std::string successor;
};

struct Step {
  std::string description;  // Begins with '+', '~' or '-'.
  Request request;          // Without a method if reaching `after`, or the end of `job`, is all.
  std::vector<Rehearsal> rehearsals;
  std::vector<std::string> notes;  // Side effects and reasons.
  std::optional<SyncPoint> after;
  std::string job;  // One that is under way.
  bool can_lose_data = false;
};

using Steps = std::vector<Step>;

// A step that is rehearsed by its own request.
inline Step rehearsed(std::string description, const Request& request, bool is_early = false) {
  return {.description = std::move(description), .request = request, .rehearsals = {{request, is_early}}};
}

// A PATCH of the fields of `wanted` that `now` lacks or has otherwise, if there are any. Null is what is yet to be
// made.
std::optional<Step> patch_step(const std::string& what, const std::string& path, const json::object& wanted,
                               const json::value* now);

}  // namespace redoubt::cli
