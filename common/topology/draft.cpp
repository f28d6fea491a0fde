#include "common/topology/draft.h"

namespace redoubt::topology {

Result<Group*, Refusal> Draft::edit_group(const std::string& name) {
  Group* group = groups.edit(name);
  if (group == nullptr) return not_found("there is no group named '{}'", name);
  return group;
}

Result<Group*, Refusal> Draft::edit_group(const std::string& name, Epoch seen) {
  Group* group = TRY(edit_group(name));
  if (group->epoch != seen) {
    return stale("group '{}' is in epoch {}, not {}", name, number(group->epoch), number(seen));
  }
  return group;
}

Verdict Draft::check_upgraded() const {
  if (is_upgraded()) return {};
  return conflict("this needs every sentinel to be upgraded and running: start, upgrade or remove those that are not");
}

void Draft::record(Event event) {
  event.id = successor(history.empty() ? EventId{} : history.back().id);
  event.at = now;
  history.put(std::move(event));
  if (history.size() > kHistoryLimit) history.erase(history.front().id);
}

Verdict check_name(std::string_view name) {
  constexpr std::size_t kLongest = 128;
  const auto allowed = [](char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') ||
           std::string_view("._-:@").find(c) != std::string_view::npos;
  };
  if (name.empty() || name.size() > kLongest || name.front() == '.' || !std::ranges::all_of(name, allowed)) {
    return invalid("name", "a name is 1 to {} letters, digits or any of . _ - : @, and does not start with a dot",
                   kLongest);
  }
  return {};
}

}  // namespace redoubt::topology
