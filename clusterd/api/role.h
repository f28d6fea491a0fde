#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace redoubt::clusterd {

// Each role may do all that those before it may.
enum class Role { kAnyone, kViewer, kOperator, kAdmin };

constexpr std::string_view to_string(Role role) {
  constexpr std::string_view kNames[] = {"anyone", "viewer", "operator", "admin"};
  return kNames[static_cast<int>(role)];
}

constexpr std::optional<Role> parse_role(std::string_view name) {
  for (const Role role : {Role::kViewer, Role::kOperator, Role::kAdmin}) {
    if (to_string(role) == name) return role;
  }
  return std::nullopt;
}

// Who makes a call.
struct Actor {
  std::string name;
  Role role = Role::kAnyone;
};

}  // namespace redoubt::clusterd
