#include "server/access/shared_users.h"

#include <unistd.h>

#include "common/base/files.h"
#include "common/base/log.h"
#include "common/base/split.h"
#include "server/access/access.h"
#include "server/keyspace/context.h"
#include "server/replication/replication.h"

namespace redoubt::server {
namespace {

constexpr const char* kFile = "redoubt-users";

UserRecord::Stamp stamp_now() { return UserRecord::Stamp{unix_micros_now()}; }

}  // namespace

bool SharedUsers::managed() const { return server_.get<Replication>().managed(); }

bool SharedUsers::replicates_changes() const { return managed() && !server_.keyspace().replica; }

std::map<std::string, std::string> SharedUsers::present_users() const {
  std::map<std::string, std::string> users;
  for (const auto& [name, user] : server_.get<Access>().users()) users[name] = user->describe();
  return users;
}

Status SharedUsers::load_file() {
  if (!managed() || ::access(kFile, F_OK) != 0) return {};
  Result<UserRecord> stored = UserRecord::decode(TRY(read_file(kFile)));
  if (!stored) return error("cannot read {}/{}: {}", server_.options.dir, kFile, stored.error().message);
  const auto configured = present_users();
  record_ = stored.take();
  note_ = record_.encode();
  apply_record();
  if (applied_ != configured) log::info("the users kept in {} take the place of the configured ones", kFile);
  return {};
}

void SharedUsers::belong_to(const std::string& scope, bool founder) {
  if (std::exchange(wanted_, scope) != scope) wanted_since_ = record_.latest();
  if (record_.entries().empty()) {
    if (scope.empty()) return;
    applied_ = present_users();
    for (const auto& [name, rules] : applied_) record_.seed(name, rules, stamp_now());
    note_ = record_.encode();
  }
  if (!early_note_.empty()) receive(std::exchange(early_note_, {}));
  if (record_.scope == scope || (!founder && !scope.empty())) return;
  record_.scope = scope;
  publish();
}

void SharedUsers::changed_here() {
  if (record_.entries().empty()) return;
  std::map<std::string, std::string> before = std::exchange(applied_, present_users());
  for (const auto& [name, rules] : applied_) {
    const auto known = before.extract(name);
    if (known.empty() || known.mapped() != rules) record_.change(name, rules, stamp_now());
  }
  for (const auto& [name, rules] : before) record_.change(name, "", stamp_now());
  publish();
}

void SharedUsers::changed_by(Call& call) {
  changed_here();
  if (!replicates_changes() || note_.empty()) return;
  ++server_.keyspace().changes;
  call.replicate({"PING", note_});
}

bool SharedUsers::receive(std::string_view note) {
  if (!UserRecord::is_encoded_in(note) || !managed()) return false;
  if (note == note_) return true;
  const Result<UserRecord> theirs = UserRecord::decode(note);
  if (!theirs) {
    log::error("keeping this node's users, since another's cannot be read: {}", theirs.error().message);
    return true;
  }
  const bool same_scope = !record_.scope.empty() && theirs->scope == record_.scope;
  // A node with no record is loading data that was saved without the file.
  const bool joining = record_.entries().empty() || (!wanted_.empty() && theirs->scope == wanted_);
  if (!same_scope && !joining) {
    early_note_ = note;
    return true;
  }
  same_scope ? record_.merge(*theirs) : record_.give_way_to(*theirs, wanted_since_);
  const auto before = present_users();
  apply_record();
  if (!same_scope && applied_ != before) log::info("the users of this node's group or cluster have replaced its own");
  publish();
  return true;
}

void SharedUsers::apply_record() {
  Access& access = server_.get<Access>();
  std::map<std::string, std::string> others = present_users();
  for (const auto& [name, entry] : record_.entries()) {
    if (entry.rules.empty()) continue;
    if (const auto present = others.extract(name); !present.empty() && present.mapped() == entry.rules) continue;
    std::vector<std::string_view> rules = split(entry.rules, ' ');
    rules.insert(rules.begin(), "reset");
    if (access.set_user(name, rules)) continue;
    // The reason is left out, since it may quote a password's hash.
    log::error("user {} is locked out, since it has a rule that this release does not know", quote(name));
    REDOUBT_CHECK(access.set_user(name, std::span(rules).first(1)).ok());
  }
  for (const auto& [name, rules] : others) {
    if (name != "default") access.delete_user(name);
  }
  applied_ = present_users();
}

void SharedUsers::publish() {
  std::string note = record_.encode();
  if (note == note_) return;
  note_ = std::move(note);
  if (const Status saved = replace_file(kFile, note_, 0600); !saved) {
    log::error("the users will not survive this node's restart: {}", saved.error().message);
  }
  note_changed();
}

}  // namespace redoubt::server
