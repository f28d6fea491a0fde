#include "common/topology/login_changes.h"

#include "common/topology/draft.h"

namespace redoubt::topology {

Verdict edit(Draft& draft, const SealLogin& change) {
  TRY(draft.check_upgraded());
  bool found = false;
  for_each_login(*TRY(draft.edit_group(change.group)), [&](Login& login) {
    if (login != change.was) return;
    login = change.now;
    found = true;
  });
  return found ? Verdict() : stale("the login of '{}' has changed since", change.group);
}

}  // namespace redoubt::topology
