#include "common/control/user_rules.h"

#include <algorithm>

#include "common/control/acl_rule.h"

namespace redoubt::control {
namespace {

void add_words(std::string& text, std::string_view words) {
  if (!text.empty() && !words.empty()) text += ' ';
  text += words;
}

bool works_without_password(const UserRules& user) {
  const std::vector<AclRule> rules = parse_acl_rules(user.permissions);
  const bool has_no_commands = !rules.empty() && rules.back().kind == AclRule::Kind::kNoCommands;
  return user.enabled && user.passwords == UserRules::kNoPassword && !has_no_commands;
}

// Errs towards no, since patterns cannot be compared in general.
bool is_within(std::string_view permissions, const std::string& bound) {
  if (bound == UserRules::kEverything || permissions == bound) return true;
  return permissions.starts_with(bound + ' ') &&
         std::ranges::all_of(parse_acl_rules(permissions.substr(bound.size() + 1)), &AclRule::denies);
}

}  // namespace

UserRules UserRules::parse(std::string_view text) {
  UserRules user;
  using enum AclRule::Kind;
  for (const AclRule& rule : parse_acl_rules(text)) {
    if (rule.kind == kOn || rule.kind == kOff) {
      user.enabled = rule.kind == kOn;
    } else if (rule.kind == kSanitizePayload || rule.kind == kSkipSanitizePayload) {
      user.sanitize_payload = rule.kind == kSanitizePayload;
    } else if (rule.kind == AclRule::Kind::kNoPassword) {
      add_words(user.passwords, UserRules::kNoPassword);
    } else {
      add_words(rule.kind == kAddPassword && rule.is_hash ? user.passwords : user.permissions, rule.text);
    }
  }
  return user;
}

std::string UserRules::text() const {
  std::string words = enabled ? "on" : "off";
  if (passwords == kNoPassword) add_words(words, passwords);
  add_words(words, sanitize_payload ? "sanitize-payload" : "skip-sanitize-payload");
  if (passwords != kNoPassword) add_words(words, passwords);
  add_words(words, permissions);
  return words;
}

RulesByUser parse_acl_list(const resp::Value& lines) {
  constexpr std::string_view kPrefix = "user ";
  RulesByUser users;
  for (const resp::Value& line : lines.items) {
    const std::size_t end = line.text.starts_with(kPrefix) ? line.text.find(' ', kPrefix.size()) : std::string::npos;
    if (end != std::string::npos)
      users[line.text.substr(kPrefix.size(), end - kPrefix.size())] = line.text.substr(end + 1);
  }
  return users;
}

std::vector<std::string> weakened_users(const RulesByUser& own, const RulesByUser& taken) {
  std::vector<std::string> names;
  for (const auto& [name, rules] : own) {
    const auto other = taken.find(name);
    if (other == taken.end()) continue;
    const UserRules before = UserRules::parse(rules);
    const UserRules after = UserRules::parse(other->second);
    if (!works_without_password(after)) continue;
    // The default user's permissions are what a client has before it logs in.
    if (!works_without_password(before) || (name == "default" && !is_within(after.permissions, before.permissions)))
      names.push_back(name);
  }
  return names;
}

}  // namespace redoubt::control
