// How the passwords of stock servers and outside sources come to be encrypted, and stay so under a new fleet secret.
#pragma once

#include <string>

#include "common/topology/group.h"
#include "common/topology/refusal.h"

namespace redoubt::topology {

struct Draft;

// From a sentinel: `now` is the same login as `was`, encrypted anew.
struct SealLogin {
  std::string group;
  Login was;
  Login now;
};
REDOUBT_RECORD(SealLogin, group, was, now)

Verdict edit(Draft& draft, const SealLogin& change);

// Calls `visit` with each Login of an OutsideSource, a Group or a CreateGroup.
void for_each_login(auto& holder, const auto& visit) {
  if constexpr (requires { holder.sentinels; }) {
    visit(holder.login);
    if (holder.sentinels && holder.sentinels->login) visit(*holder.sentinels->login);
  } else {
    if (holder.stock) visit(*holder.stock);
    if (holder.source) for_each_login(*holder.source, visit);
    if constexpr (requires { holder.former_source; }) {
      if (holder.former_source) for_each_login(holder.former_source->source, visit);
    }
  }
}

inline bool has_login(const Group& group) { return group.stock || group.source || group.former_source; }

}  // namespace redoubt::topology
