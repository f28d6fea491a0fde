// Encrypts stored passwords under the fleet secret. Only sentinels see them so: nodes and clusterd are sent them in
// clear.
// - A login holds its password once for each secret, the newest first, so either opens it while the secret is replaced.
// - Sentinels in different steps of a replacement agree on what to store: each adds a copy for its own first secret,
//   and drops only the copies that are older than all of its own.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "sentinel/messages/state.h"

namespace redoubt::sentinel {

class Keyring {
 public:
  void use(const std::vector<std::string>& secrets);  // With none, passwords stay in clear.
  // Every stored password has a copy for each secret in use.
  void settle();

  // Nothing if it was encrypted under a secret that is not held.
  std::optional<std::string> password_of(const Login& login) const;
  // In clear, with an empty password if it cannot be read.
  Login reveal(const Login& login) const;
  void reveal(Group& group) const;
  Patch reveal(Patch patch) const;

  // Encrypts the password that the change would store, if `state` can hold it so.
  void seal(Change& change, const State& state) const;
  // What should be stored for it now, which is `login` itself if that is right or cannot be read.
  Login reseal(const Login& login) const;

 private:
  std::vector<std::string> keys_;
  std::vector<std::string> outgoing_;  // Of a secret that was just replaced, until settle().
  bool settled_ = false;
};

// Whether a sentinel's journal had a password, in whichever form it is stored, that it no longer needs.
bool drops_a_password(const Saved& before, const Saved& after);

}  // namespace redoubt::sentinel
