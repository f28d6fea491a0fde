// Keeps the topology's passwords encrypted under the fleet secret as it is now: those that were stored in clear, and
// all of them while the secret is replaced.
#pragma once

#include <functional>
#include <set>
#include <string>
#include <vector>

#include "sentinel/options/keyring.h"
#include "sentinel/store/store.h"

namespace redoubt::sentinel {

class PasswordKeeper {
 public:
  PasswordKeeper(Io& io, Store& store, Keyring& keyring);

  // Calls `done` once any one of the secrets opens every stored password.
  void use(const std::vector<std::string>& secrets, std::function<void()> done);

 private:
  void review();
  std::vector<SealLogin> survey();
  void submit(Request request);

  Io& io_;
  Store& store_;
  Keyring& keyring_;
  Alarm alarm_;
  std::function<void()> on_settled_;
  Version settled_at_{};
  std::size_t unanswered_ = 0;
  bool saw_work_ = false;
  std::set<std::string> unreadable_;  // Groups that have been warned of.
};

}  // namespace redoubt::sentinel
