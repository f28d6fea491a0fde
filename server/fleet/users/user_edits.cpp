#include "server/fleet/users/user_edits.h"

#include <algorithm>
#include <utility>

#include "server/fleet/users/rule_edits.h"

namespace redoubt::server {
namespace {

using control::UserRules;

constexpr const char* kPasswordEntry = "\trequirepass";  // No user's name has a tab.

std::string line_of(const DeclaredUsers& declared, const std::string& name) {
  const auto found = declared.lines.find(name);
  return found == declared.lines.end() ? "" : found->second;
}

UserRules default_user_of(const DeclaredUsers& declared) {
  if (declared.lines.contains("default")) return UserRules::parse(line_of(declared, "default"));
  return {.enabled = true,
          .passwords = declared.password.value_or(std::string(UserRules::kNoPassword)),
          .permissions = std::string(UserRules::kEverything)};
}

std::optional<UserEdit> edit_of_default(const DeclaredUsers& before, const DeclaredUsers& after) {
  if (after.omits_default()) return std::nullopt;
  UserRules was = default_user_of(before);
  UserRules now = default_user_of(after);
  const bool has_line = after.lines.contains("default");
  if (before.omits_default() && has_line) return UserEdit{"default", "", now.text()};
  // CONFIG REWRITE and ACL SAVE leave a line beside `requirepass`, and an edit of either counts.
  if (!has_line || now.passwords == was.passwords) {
    const bool was_shadowed = !has_line && before.lines.contains("default") && !was.passwords.starts_with('#');
    const bool edited = after.password && (after.password != before.password || was_shadowed);
    was.passwords.clear();
    now.passwords = edited ? *after.password : "";
  }
  return was == now ? std::nullopt : std::optional(UserEdit{"default", was.text(), now.text()});
}

}  // namespace

DeclaredUsers declared_users_in(const UserRecord& record) {
  DeclaredUsers declared{.lines = record.users()};
  if (const auto password = declared.lines.extract(kPasswordEntry)) declared.password = password.mapped();
  return declared;
}

UserRecord to_record(const DeclaredUsers& declared, UserRecord::Stamp read_at) {
  UserRecord record;
  record.put("default", {read_at, ""});
  for (const auto& [name, rules] : declared.lines) record.put(name, {read_at, rules});
  if (declared.password) record.put(kPasswordEntry, {read_at, *declared.password});
  return record;
}

std::string UserEdit::applied_to(const std::string& present) const {
  if (before.empty() || after.empty()) return after;
  if (present.empty()) return present;
  const UserRules was = UserRules::parse(before);
  const UserRules now = UserRules::parse(after);
  UserRules user = UserRules::parse(present);
  if (now.enabled != was.enabled) user.enabled = now.enabled;
  if (now.sanitize_payload != was.sanitize_payload) user.sanitize_payload = now.sanitize_payload;
  user.passwords = edit_passwords(was.passwords, now.passwords, user.passwords);
  user.permissions = edit_permissions(was.permissions, now.permissions, user.permissions);
  return user.text();
}

UserEdit::Outcome UserEdit::make_in(UserRecord& record, UserRecord::Stamp read_at, UserRecord::Stamp now) const {
  if (record.was_edited_to(name, after, read_at)) return Outcome::kAlreadyMade;
  const std::string present = record.rules_of(name);
  if (present.empty() && !after.empty() && (!before.empty() || record.has_changed(name, read_at)))
    return Outcome::kUserIsGone;

  std::string rules = applied_to(present);
  const std::string held = UserRules::parse(present).passwords;
  UserRules user = UserRules::parse(rules);
  const bool is_retired = std::ranges::any_of(added_passwords(held, user.passwords), [&](std::string_view password) {
    return record.has_lost(name, password, read_at);
  });
  if (is_retired) {
    user.passwords = held;
    rules = user.text();
  }
  if (rules != present) record.change(name, std::move(rules), now);
  if (is_retired) return Outcome::kPasswordIsRetired;
  record.mark_edit(name, after, now);
  return Outcome::kMade;
}

std::vector<UserEdit> edits_between(const DeclaredUsers& before, const DeclaredUsers& after) {
  std::vector<UserEdit> edits;
  if (const std::optional<UserEdit> edit = edit_of_default(before, after)) edits.push_back(*edit);
  control::RulesByUser either = before.lines;
  either.insert(after.lines.begin(), after.lines.end());
  for (const auto& [name, rules] : either) {
    UserEdit edit{name, line_of(before, name), line_of(after, name)};
    if (name != "default" && edit.before != edit.after) edits.push_back(std::move(edit));
  }
  return edits;
}

}  // namespace redoubt::server
