#include "sentinel/options/keyring.h"

#include <algorithm>
#include <utility>

#include "common/base/crypto.h"

namespace redoubt::sentinel {

void Keyring::use(const std::vector<std::string>& secrets) {
  std::vector<std::string> keys;
  for (const std::string& secret : secrets) keys.push_back(derive_key(secret, "redoubt stored password"));
  // A secret that shares nothing with the last may be a slip, so nothing is entrusted to it alone.
  const bool continues = std::ranges::find_first_of(keys, keys_) != keys.end();
  outgoing_ = continues ? keys_ : std::vector<std::string>();
  keys_ = std::move(keys);
  settled_ = false;
}

void Keyring::settle() {
  settled_ = true;
  outgoing_.clear();
}

std::optional<std::string> Keyring::password_of(const Login& login) const {
  if (login.sealed.empty()) return login.password;
  for (const std::string& copy : login.sealed) {
    for (const std::vector<std::string>* keys : {&keys_, &outgoing_}) {
      for (const std::string& key : *keys) {
        if (std::optional<std::string> password = decrypt(key, copy)) return password;
      }
    }
  }
  return std::nullopt;
}

Login Keyring::reveal(const Login& login) const { return {login.user, password_of(login).value_or("")}; }

void Keyring::reveal(Group& group) const {
  for_each_login(group, [&](Login& login) { login.password = reveal(login).password; });
}

Patch Keyring::reveal(Patch patch) const {
  for (const Group& group : Table<Group>(patch.changed.groups)) {
    if (has_login(group)) reveal(*patch.changed.groups.edit(group.name));
  }
  return patch;
}

void Keyring::seal(Change& change, const State& state) const {
  if (state.blank() || !state.topology.is_upgraded()) return;
  const auto seal_login = [&](Login& login) { login = reseal(login); };
  if (auto* create = std::get_if<CreateGroup>(&change)) {
    for_each_login(*create, seal_login);
  } else if (auto* hold = std::get_if<BeginHold>(&change)) {
    for_each_login(hold->standby, seal_login);
  } else if (auto* set = std::get_if<SetSource>(&change); set != nullptr && set->source) {
    for_each_login(*set->source, seal_login);
  } else if (auto* configure = std::get_if<ConfigureGroup>(&change); configure != nullptr && configure->auth_pass) {
    Login login = reseal({.password = *configure->auth_pass});
    configure->auth_pass = std::move(login.password);
    configure->sealed_pass = std::move(login.sealed);
  }
}

Login Keyring::reseal(const Login& login) const {
  const std::string password = password_of(login).value_or("");
  if (password.empty() || keys_.empty()) return login;
  std::vector<std::string> copies = login.sealed;
  std::size_t needed = 0;
  for (const std::string& key : keys_) {
    auto copy = std::ranges::find_if(copies, [&](const std::string& each) { return decrypt(key, each).has_value(); });
    const bool is_first = &key == &keys_.front();
    if (copy == copies.end()) {
      // Another sentinel has finished with the second secret, and would only drop the copy again.
      if (!is_first && settled_ && !login.sealed.empty()) continue;
      copy = copies.insert(is_first ? copies.begin() : copies.end(), encrypt(key, password));
    }
    needed = std::max(needed, static_cast<std::size_t>(copy - copies.begin()) + 1);
  }
  copies.resize(needed);
  return {.user = login.user, .sealed = std::move(copies), .unknown = login.unknown};
}

namespace {

std::set<std::string> stored_passwords(const Saved& saved) {
  std::set<std::string> passwords;
  for (const State* state : {&saved.value, &saved.chosen}) {
    for (const Group& group : state->topology.groups) {
      for_each_login(group, [&](const Login& login) {
        if (!login.password.empty()) passwords.insert(login.password);
        passwords.insert(login.sealed.begin(), login.sealed.end());
      });
    }
  }
  return passwords;
}

// Only a group that had a login and has changed can, so most records cost no pass over the fleet.
bool changes_a_login(const Topology& before, const Topology& after) {
  std::vector<std::string> added;
  return std::ranges::any_of(before.groups.changed_since(after.groups, added), has_login);
}

}  // namespace

bool drops_a_password(const Saved& before, const Saved& after) {
  if (!changes_a_login(before.value.topology, after.value.topology) &&
      !changes_a_login(before.chosen.topology, after.chosen.topology)) {
    return false;
  }
  return !std::ranges::includes(stored_passwords(after), stored_passwords(before));
}

}  // namespace redoubt::sentinel
