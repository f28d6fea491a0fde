#include "server/fleet/users/shared_users.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "common/base/disk.h"
#include "common/base/log.h"
#include "common/base/split.h"
#include "server/data/keyspace/context.h"
#include "server/durability/replication/replication.h"
#include "server/engine/call.h"
#include "server/engine/registry.h"
#include "server/engine/ticker.h"
#include "server/features/access/access.h"

namespace redoubt::server {
namespace {

using Stamp = UserRecord::Stamp;

constexpr const char* kFile = "redoubt-users";
constexpr const char* kDeclaredFile = "redoubt-users-declared";  // Its scope is the node's Place::group.

Stamp time_of(const UserRecord::Entry& entry) { return Stamp{std::abs(static_cast<std::int64_t>(entry.stamp))}; }
bool is_seed(const UserRecord::Entry& entry) { return entry.stamp < Stamp{}; }

void report(const UserEdit& edit, UserEdit::Outcome outcome) {
  const std::string user = quote(edit.name);
  switch (outcome) {
    case UserEdit::Outcome::kMade:
      return log::info("user {} was edited in the configuration", user);
    case UserEdit::Outcome::kAlreadyMade:
      return log::info("the edit of user {} has already been made through another node", user);
    case UserEdit::Outcome::kUserIsGone:
      return log::warn("the edit of user {} is ignored, since that user has been deleted; ACL SETUSER creates it",
                       user);
    case UserEdit::Outcome::kPasswordIsRetired:
      return log::warn("user {} keeps its passwords: the configured one has been replaced since the last read", user);
  }
}

Result<UserRecord> read_record(Disk& disk, const char* path) { return UserRecord::decode(TRY(disk.read(path))); }

Status save_if_changed(Disk& disk, const char* path, const std::string& text, std::string& saved) {
  if (text == saved) return {};
  TRY(disk.replace(path, text, 0600));
  saved = text;
  return {};
}

}  // namespace

SharedUsers::SharedUsers(Registry& registry, const Clock& clock, Disk& disk, Ticker& ticker, const NodeFacts& facts,
                         KeyspaceContext& keyspace, Access& access, const Replication& replication)
    : clock_(clock), disk_(disk), facts_(facts), keyspace_(keyspace), access_(access), replication_(replication) {
  access.sharing.has_begun = [this] { return !note_.empty(); };
  access.sharing.replicates_changes = [this] { return replicates_changes(); };
  access.sharing.changed_by_command.connect([this](Call& call) { changed_by(call); });
  access.sharing.changed_by_setting.connect([this] { changed_here(); });
  access.sharing.configuration_changed.connect([this] { configuration_changed(); });
  ticker.tick.connect([this] {
    if (saving_failed_) save();
  });
  registry.definitions.add(
      {.field = "redoubt-users",
       .texts = [this] { return std::vector<std::string>(note_.empty() ? 0 : 1, note_); },
       .prepare_restore = restoring_with([this](std::span<const std::string> notes) {
         for (const std::string& note : notes) receive(note);
       }),
       .command_for = [](const std::string& note) { return std::vector<std::string>{"PING", note}; }});
  registry.definitions.add_note_reader([this](std::string_view note) { return receive(note); });
}

Stamp SharedUsers::stamp_now() const { return Stamp{clock_.unix_micros()}; }

bool SharedUsers::replicates_changes() const { return replication_.managed() && !keyspace_.replica; }

bool SharedUsers::has_clusters_users() const {
  return place_.in_cluster && (has_joined() || (place_.in_founding_group && !record_.scope.empty()));
}

bool SharedUsers::awaits_clusters_users() const {
  // A replica that is new to its group has no data to serve.
  return place_.in_cluster && !has_clusters_users() && (place_.is_primary || !record_.scope.empty());
}

control::RulesByUser SharedUsers::present_users() const {
  control::RulesByUser users;
  for (const auto& [name, user] : access_.users()) users[name] = user->describe();
  return users;
}

Status SharedUsers::load_file() {
  if (!replication_.managed() || !disk_.status(kFile)) return {};
  Result<UserRecord> stored = read_record(disk_, kFile);
  if (!stored) return error("cannot read {}/{}: {}", facts_.dir, kFile, stored.error().message);
  const auto configured = present_users();
  record_ = stored.take();
  saved_note_ = record_.encode();
  stored_at_start_ = record_.latest();
  if (const Result<UserRecord> last_read = read_record(disk_, kDeclaredFile)) {
    declared_ = declared_users_in(*last_read);
    declared_at_ = last_read->latest();
    group_ = last_read->scope;
    saved_declared_ = last_read->encode();
    const DeclaredUsers& declared = access_.declared();
    if (declared.omits_default() && !declared_->omits_default()) {
      log::warn(
          "the default user is no longer configured, and stays as it is; `requirepass \"\"` removes its password");
    }
    edits_ = edits_between(*declared_, declared);
    if (record_.scope.empty()) take_edits();
  } else {
    log::info("the configured users are noted, and a later edit of them will count: {}", last_read.error().message);
    note_declared();
  }
  apply_record();
  if (applied_ != configured) log::info("the users kept in {} take the place of the configured ones", kFile);
  publish();
  return {};
}

UserRecord SharedUsers::with_edits(UserRecord record) const {
  if (!edits_) return record;
  for (const UserEdit& edit : *edits_) edit.make_in(record, declared_at_, stamp_now());
  return record;
}

// The users in force stay as they are.
void SharedUsers::take_edits() {
  const auto edits = std::exchange(edits_, std::nullopt);
  if (!edits) return;
  for (const UserEdit& edit : *edits) report(edit, edit.make_in(record_, declared_at_, stamp_now()));
  note_declared();
  declared_at_ = record_.latest();
}

void SharedUsers::caught_up() {
  if (!edits_ || !has_joined()) return;
  take_edits();
  publish();
}

Status SharedUsers::become_newcomer() {
  if (record_.entries().empty()) return {};
  take_edits();
  record_.scope.clear();
  early_note_.clear();
  note_placement();
  publish();
  standing_changed();
  return saving_failed_ ? error("ERR it cannot store its users") : Status();
}

void SharedUsers::note_placement() {
  placed_at_ = record_.latest();
  default_when_placed_ = record_.entries().at("default").rules;
  refusal_.clear();
}

void SharedUsers::note_declared() {
  DeclaredUsers declared = access_.declared();
  if (declared_ && declared.omits_default()) {
    // So that putting the same lines back is no edit.
    declared.password = declared_->password;
    if (const auto line = declared_->lines.find("default"); line != declared_->lines.end())
      declared.lines.insert(*line);
  }
  if (std::exchange(declared_, declared) != declared) declared_at_ = record_.latest();
}

void SharedUsers::configuration_changed() {
  if (!declared_) return;
  // Other nodes may share the file, or be given a copy.
  const std::vector<UserEdit> written = edits_between(*declared_, access_.declared());
  take_edits();
  record_changes();
  for (const UserEdit& edit : written) record_.mark_edit(edit.name, edit.after, stamp_now());
  note_declared();
  if (!written.empty()) declared_at_ = record_.latest();
  publish();
}

void SharedUsers::belong_to(Place place) {
  const bool is_other_group = !place.group.empty() && !group_.empty() && place.group != group_;
  const bool moved = place.scope != place_.scope || is_other_group;
  place_ = std::move(place);
  if (record_.entries().empty()) {
    if (place_.scope.empty()) return;
    applied_ = present_users();
    for (const auto& [name, rules] : applied_) record_.seed(name, rules, stamp_now());
    note_ = record_.encode();
    note_declared();
  }
  if (place_.scope.empty() || is_other_group) take_edits();
  if (moved) note_placement();
  const bool group_is_news = !place_.group.empty() && std::exchange(group_, place_.group) != place_.group;
  const std::string old_scope = record_.scope;
  if (is_other_group) {
    record_.scope.clear();
    early_note_.clear();
  }
  if (!early_note_.empty()) receive(std::exchange(early_note_, {}));
  if (place_.scope.empty() || (place_.is_primary && place_.in_founding_group)) record_.scope = place_.scope;
  if (has_joined()) refusal_.clear();
  if (record_.scope != old_scope || (group_is_news && !saved_note_.empty())) publish();
  standing_changed();
}

void SharedUsers::changed_here() {
  if (record_.entries().empty()) return;
  record_changes();
  publish();
}

void SharedUsers::record_changes() {
  const auto change = [this](const std::string& name, const std::string& rules) {
    // The command was run on top of the user's edit, which must not be made again after it.
    if (edits_) {
      if (const auto edit = std::ranges::find(*edits_, name, &UserEdit::name); edit != edits_->end()) {
        report(*edit, edit->make_in(record_, declared_at_, stamp_now()));
        record_.mark_edit(name, edit->after, stamp_now());
        edits_->erase(edit);
      }
    }
    record_.change(name, rules, stamp_now());
  };
  control::RulesByUser before = std::exchange(applied_, present_users());
  for (const auto& [name, rules] : applied_) {
    const auto known = before.extract(name);
    if (known.empty() || known.mapped() != rules) change(name, rules);
  }
  for (const auto& [name, rules] : before) change(name, "");
}

void SharedUsers::changed_by(Call& call) {
  changed_here();
  if (!replicates_changes() || note_.empty()) return;
  ++keyspace_.changes;
  call.replicate({"PING", note_});
}

bool SharedUsers::receive(std::string_view note) {
  if (!UserRecord::is_encoded_in(note) || !replication_.managed()) return false;
  if (note == note_) return true;
  const Result<UserRecord> theirs = UserRecord::decode(note);
  if (!theirs) {
    log::error("keeping this node's users, since another's cannot be read: {}", theirs.error().message);
    return true;
  }
  // The node's own data files may hold users that it has given up since.
  const bool is_from_files = !replication_.has_loaded();
  if (!record_.scope.empty() && theirs->scope == record_.scope) {
    if (!is_from_files || theirs->latest() > stored_at_start_) merge(*theirs);
  } else if (record_.entries().empty() || (!place_.scope.empty() && theirs->scope == place_.scope)) {
    // A node with no record is loading data that was saved without the file.
    join(*theirs);
  } else if (!is_from_files) {
    early_note_ = note;
  }
  return true;
}

void SharedUsers::merge(const UserRecord& theirs) {
  const control::RulesByUser before = present_users();
  record_.merge(theirs);
  // When a blank node is promoted, two nodes' configured users (seeds) are merged. That must not take a password away.
  const UserRecord edited = with_edits(record_);
  for (const std::string& name : control::weakened_users(before, edited.users())) {
    if (is_seed(edited.entries().at(name))) record_.change(name, before.at(name), stamp_now());
  }
  apply_record();
  const Stamp now = stamp_now();
  for (const auto& [name, rules] : before) {
    const auto kept = applied_.find(name);
    if (kept == applied_.end() || kept->second == rules || !record_.entries().contains(name)) continue;
    const Micros age(static_cast<std::int64_t>(now) - static_cast<std::int64_t>(time_of(record_.entries().at(name))));
    access_.review_logins(name, age);
  }
  publish();
}

void SharedUsers::join(const UserRecord& theirs) {
  const control::RulesByUser before = present_users();
  // Changes made here since the node was placed stand only if whoever made them could have done so there.
  const std::string& their_default = theirs.entries().at("default").rules;
  const bool trusts_changes = their_default == default_when_placed_ || their_default == access_.open_rules();
  UserRecord joined = record_;
  joined.give_way_to(theirs, trusts_changes ? placed_at_ : record_.latest());

  std::vector<std::string> weakened = control::weakened_users(before, with_edits(joined).users());
  // A member that was away while its group joined a cluster catches up with the changes since.
  std::erase_if(weakened, [&](const std::string& name) {
    const auto own = record_.entries().find(name);
    return !record_.scope.empty() && own != record_.entries().end() && joined.has_changed(name, time_of(own->second));
  });
  if (!weakened.empty() && record_.entries().empty()) {
    return log::warn("the users saved with the data are ignored, since they protect less than the configured ones");
  }
  if (!weakened.empty()) {
    const std::string reason = fmt::format(
        "This node stays out of its group, where user {} may do more without a password. Protect that user there, or "
        "open it here.",
        quote(weakened.front()));
    if (std::exchange(refusal_, reason) != reason) log::error("{}", reason);
    return standing_changed();
  }
  record_ = std::move(joined);
  refusal_.clear();
  apply_record();
  access_.review_all_logins(before);
  if (applied_ != before) log::info("the users of this node's group or cluster have replaced its own");
  if (!declared_) note_declared();
  publish();
  standing_changed();
}

void SharedUsers::apply_record() {
  control::RulesByUser others = present_users();
  const UserRecord edited = with_edits(record_);
  for (const auto& [name, entry] : edited.entries()) {
    if (entry.rules.empty()) continue;
    if (const auto present = others.extract(name); !present.empty() && present.mapped() == entry.rules) continue;
    std::vector<std::string_view> rules = split(entry.rules, ' ');
    rules.insert(rules.begin(), "reset");
    if (access_.set_user(name, rules)) continue;
    // The reason is left out, since it may quote a password's hash.
    log::error("user {} is locked out, since it has a rule that this release does not know", quote(name));
    REDOUBT_CHECK(access_.set_user(name, std::span(rules).first(1)).ok());
  }
  for (const auto& [name, rules] : others) {
    if (name != "default") access_.delete_user(name);
  }
  applied_ = present_users();
}

void SharedUsers::publish() {
  std::string note = record_.encode();
  const bool changed = note != note_;
  note_ = std::move(note);
  save();
  if (changed) note_changed();
}

// The users go first: an edit must not count as read until its change is stored.
void SharedUsers::save() {
  UserRecord declared = to_record(*declared_, declared_at_);
  declared.scope = group_;
  Status saved = save_if_changed(disk_, kFile, note_, saved_note_);
  if (saved) saved = save_if_changed(disk_, kDeclaredFile, declared.encode(), saved_declared_);
  const bool failed_before = std::exchange(saving_failed_, !saved);
  if (!saved && !failed_before) log::error("cannot store the users, and will keep trying: {}", saved.error().message);
  if (saved && failed_before) log::info("the users are stored again");
}

}  // namespace redoubt::server
