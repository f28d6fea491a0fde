// The join tokens that have been made, of which only hashes are stored.
// - The first claim of a token wins, by compare-and-swap, through whichever daemon it comes.
// - The same claim may be made again until the token expires, since its answer may have been lost.
#pragma once

#include <functional>
#include <string>

#include "clusterd/api/shared_list.h"
#include "common/base/clock.h"
#include "common/setup/join_messages.h"
#include "common/setup/join_token.h"

namespace redoubt::clusterd {

class Invitations {
 public:
  Invitations(const Clock& clock, RecordStore& store) : clock_(clock), list_(store, "invitations") {}

  void add(const setup::JoinToken& token, UnixMillis expires_at, SharedList::Done done);
  // `objection` is told only to the holder of a good token, which it leaves unused.
  void claim(const setup::JoinRequest& request, Outcome objection, SharedList::Done done);

 private:
  const Clock& clock_;
  SharedList list_;
};

// A name for the token that tells nothing of it.
std::string invitation_id(std::string_view token);

}  // namespace redoubt::clusterd
