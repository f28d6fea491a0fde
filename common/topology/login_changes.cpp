#include "common/topology/login_changes.h"

#include "common/topology/draft.h"

namespace redoubt::topology {

Verdict edit(Draft& draft, const SealLogin& change) {
  TRY(draft.check_upgraded());
  Login* login = login_of(*TRY(draft.edit_group(change.group)));
  if (login == nullptr || *login != change.was) return stale("the login of '{}' has changed since", change.group);
  *login = change.now;
  return {};
}

}  // namespace redoubt::topology
