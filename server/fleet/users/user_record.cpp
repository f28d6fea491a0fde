#include "server/fleet/users/user_record.h"

#include <algorithm>
#include <span>
#include <vector>

#include "common/base/crypto.h"
#include "common/base/split.h"
#include "common/base/text.h"
#include "common/control/user_rules.h"
#include "server/fleet/users/rule_edits.h"

namespace redoubt::server {
namespace {

// After the title and the format's version come a line with the scope, and "<stamp> <name> <rules>" for each user.
constexpr std::string_view kTitle = "redoubt-users ";
constexpr const char* kJoinMark = "\tjoined";

std::int64_t stamp_number(UserRecord::Stamp stamp) { return static_cast<std::int64_t>(stamp); }

// `subject` is a user's rules or one password, which never look alike.
std::string mark_of(std::string_view name, std::string_view subject) {
  return fmt::format("\t{}\t{}", name, sha256_hex(subject).substr(0, 16));
}

}  // namespace

bool UserRecord::is_encoded_in(std::string_view text) { return text.starts_with(kTitle); }

Result<UserRecord> UserRecord::decode(std::string_view text) {
  if (!is_encoded_in(text) || !text.ends_with('\n')) return error("it is not a whole record of users");
  std::vector<std::string_view> lines = split(text.substr(kTitle.size(), text.size() - kTitle.size() - 1), '\n');
  for (std::string_view& line : lines) line.remove_suffix(line.ends_with('\r') ? 1 : 0);
  if (lines.front() != "2" || lines.size() < 2) return error("its format is of another release");
  UserRecord record;
  record.scope = lines[1];
  for (const std::string_view line : std::span(lines).subspan(2)) {
    const std::vector<std::string_view> words = split(line, ' ');
    const std::optional<std::int64_t> stamp = parse_integer(words[0]);
    if (!stamp || *stamp > INT64_MAX / 2 || words.size() < 3) return error("a line is not a stamp, a name and rules");
    record.entries_[std::string(words[1])] = {Stamp{*stamp}, std::string(words[2].begin(), line.end())};
  }
  if (!record.entries_.contains("default")) return error("it lacks the default user");
  return record;
}

std::string UserRecord::encode() const {
  std::string text = fmt::format("{}2\n{}\n", kTitle, scope);
  for (const auto& [name, entry] : entries_)
    text += fmt::format("{} {} {}\n", stamp_number(entry.stamp), name, entry.rules);
  return text;
}

void UserRecord::seed(const std::string& name, std::string rules, Stamp now) {
  entries_[name] = {Stamp{-stamp_number(now)}, std::move(rules)};
}

void UserRecord::change(const std::string& name, std::string rules, Stamp now) {
  const Stamp stamp = std::max(now, Stamp{stamp_number(latest()) + 1});
  const std::string had = control::UserRules::parse(rules_of(name)).passwords;
  for (const std::string_view lost : added_passwords(control::UserRules::parse(rules).passwords, had))
    entries_[mark_of(name, lost)] = {stamp, ""};
  entries_[name] = {stamp, std::move(rules)};
  forget_old_deletions();
}

void UserRecord::merge(const UserRecord& other) {
  for (const auto& [name, entry] : other.entries_) {
    Entry& kept = entries_.try_emplace(name, entry).first->second;
    if (entry > kept) kept = entry;
  }
  forget_old_deletions();
}

void UserRecord::give_way_to(const UserRecord& other, Stamp since) {
  const Stamp reached = latest();
  std::erase_if(entries_, [&](const auto& each) { return each.second.stamp <= since; });
  scope = other.scope;
  merge(other);
  // The latest stamp never goes back, so that a copy of what was given up cannot pass for a newer record.
  if (latest() < reached) entries_[kJoinMark] = {reached, ""};
}

void UserRecord::mark_edit(const std::string& name, std::string_view rules, Stamp now) {
  change(mark_of(name, rules), "", now);
}

bool UserRecord::was_edited_to(const std::string& name, std::string_view rules, Stamp since) const {
  return has_changed(mark_of(name, rules), since);
}

bool UserRecord::has_lost(const std::string& name, std::string_view password, Stamp since) const {
  return has_changed(mark_of(name, password), since);
}

bool UserRecord::has_changed(const std::string& name, Stamp since) const {
  const auto found = entries_.find(name);
  return found != entries_.end() && found->second.stamp > since;
}

std::string UserRecord::rules_of(const std::string& name) const {
  const auto found = entries_.find(name);
  return found == entries_.end() ? "" : found->second.rules;
}

std::map<std::string, std::string> UserRecord::users() const {
  std::map<std::string, std::string> users;
  for (const auto& [name, entry] : entries_) {
    if (!entry.rules.empty()) users[name] = entry.rules;
  }
  return users;
}

UserRecord::Stamp UserRecord::latest() const {
  Stamp latest{};
  for (const auto& [name, entry] : entries_) latest = std::max(latest, entry.stamp);
  return latest;
}

void UserRecord::forget_old_deletions() {
  if (entries_.size() <= kMostDeleted) return;
  std::vector<Stamp> stamps;
  for (const auto& [name, entry] : entries_) {
    if (entry.rules.empty()) stamps.push_back(entry.stamp);
  }
  if (stamps.size() <= kMostDeleted) return;
  const auto oldest_kept = stamps.end() - kMostDeleted;
  std::ranges::nth_element(stamps, oldest_kept);
  std::erase_if(entries_,
                [&](const auto& each) { return each.second.rules.empty() && each.second.stamp < *oldest_kept; });
}

}  // namespace redoubt::server
