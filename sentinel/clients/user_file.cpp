#include "sentinel/clients/user_file.h"

#include <memory>
#include <vector>

#include "common/control/acl_file.h"
#include "sentinel/clients/client_service.h"

namespace redoubt::sentinel {
namespace {

Result<const UserFile*> user_file_of(const Call& call) {
  const std::optional<UserFile>& file = call.service.facts().user_file;
  if (!file) return error("ERR This Redis instance is not configured to use an ACL file.");
  return &*file;
}

// What ACL SETUSER and DELUSER have stored outranks the file, so it is changed to agree.
std::vector<control::WriteKey> writes_to_agree(const Store& store, const Users& users) {
  const std::string prefix = ClientService::user_key("");
  std::vector<control::WriteKey> writes;
  for (const control::Entry& entry : store.entries_under(prefix)) {
    const auto user = users.find(entry.name.substr(prefix.size()));
    const std::string rules = user == users.end() ? "" : user->second.describe();
    if (rules != entry.value) writes.push_back({.name = entry.name, .value = rules, .if_version = entry.version});
  }
  return writes;
}

}  // namespace

Result<Users> UserFile::read() const {
  Users users{{"default", default_user}};
  TRY(control::read_acl_file(TRY(disk.read(path)), path, [&](std::span<const std::string> words) {
    return (users[words.front()] = User(all_channels)).apply(words.subspan(1));
  }));
  return users;
}

Status UserFile::write(const Users& users) const {
  std::string text;
  for (const auto& [name, user] : users) text += fmt::format("user {} {}\n", name, user.describe());
  return disk.replace(path, text, 0600);
}

Status acl_load(const Call& call) {
  Result<Users> users = TRY(user_file_of(call))->read();
  if (!users) return error("ERR {}", users.error().message);
  const std::vector<control::WriteKey> writes = writes_to_agree(call.sentinel.store(), *users);
  call.service.declare_users(users.take());
  if (writes.empty()) {
    call.reply.ok();
    return {};
  }
  struct Progress {
    std::size_t left;
    Store::Done answer;
    control::Outcome outcome;
  };
  const auto progress = std::make_shared<Progress>(Progress{writes.size(), call.defer(), {}});
  for (const control::WriteKey& write : writes) {
    call.sentinel.store().submit(write, Store::Route::kUsual, [progress](const control::Outcome& outcome) {
      if (outcome.refusal) progress->outcome = outcome;
      if (--progress->left == 0) progress->answer(progress->outcome);
    });
  }
  return {};
}

Status acl_save(const Call& call) {
  const Status written = TRY(user_file_of(call))->write(call.service.users());
  if (!written) return error("ERR {}", written.error().message);
  call.reply.ok();
  return {};
}

}  // namespace redoubt::sentinel
