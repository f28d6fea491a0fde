#include "common/control/allowed_databases.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace redoubt::control {

bool AllowedDatabases::takes(const AclRule& rule) {
  using enum AclRule::Kind;
  return rule.kind == kAllDatabases || rule.kind == kResetDatabases || rule.kind == kDatabases;
}

Status AllowedDatabases::apply(const AclRule& rule) {
  TRY(rule.check());
  listed = rule.kind == AclRule::Kind::kAllDatabases ? std::nullopt : std::optional(databases_in(rule));
  return {};
}

std::string AllowedDatabases::describe() const {
  if (!listed) return "";
  return listed->empty() ? "resetdbs" : fmt::format("db={}", fmt::join(*listed, ","));
}

}  // namespace redoubt::control
