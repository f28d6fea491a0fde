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

// The login for the stock servers, or else for the source, of a Group or a CreateGroup. Null if it has neither.
auto* login_of(auto& group) { return group.stock ? &*group.stock : group.source ? &group.source->login : nullptr; }

}  // namespace redoubt::topology
