#include "sentinel/clients/users.h"

#include <algorithm>

#include "common/base/crypto.h"
#include "common/base/text.h"
#include "common/control/stock_names.h"

namespace redoubt::sentinel {
namespace {

bool lists(std::string_view words, std::string_view word) {
  return words.find(fmt::format(" {} ", word)) != std::string_view::npos;
}

// Stored rules are read as the words of a config file are.
Status check_unquoted(const control::AclRule& rule) {
  return rule.subject.find_first_of("\"'") == std::string_view::npos ? Status() : error("{}", control::kAclSyntaxError);
}

}  // namespace

Selector::Selector(bool all_channels) {
  if (all_channels) channels_ = {"*"};
}

Status Selector::apply(const control::AclRule& rule) {
  using enum control::AclRule::Kind;
  TRY(rule.check());
  if (control::AllowedDatabases::takes(rule)) return databases_.apply(rule);
  switch (rule.kind) {
    case kAllKeys:
      key_rules_ = {"~*"};
      break;
    case kResetKeys:
      key_rules_.clear();
      break;
    case kKeyPattern:
      if (check_unquoted(rule) && !key_rules_.contains("~*")) key_rules_.emplace(rule.text);
      break;
    case kAllChannels:
      channels_ = {"*"};
      break;
    case kResetChannels:
      channels_.clear();
      break;
    case kChannelPattern:
      TRY(check_unquoted(rule));
      if (!channels_.contains("*")) channels_.emplace(rule.subject);
      break;
    case kAllCommands:
      commands_ = {{true, "@all"}};
      break;
    case kNoCommands:
      commands_.clear();
      break;
    case kAllowCommand:
    case kDenyCommand:
      return add_command_rule(rule);
    default:
      return error("{}", control::kAclSyntaxError);
  }
  return {};
}

Status Selector::add_command_rule(const control::AclRule& rule) {
  TRY(check_unquoted(rule));
  const CommandRule added{!rule.denies(), to_lower(rule.subject)};
  if (added.subject.starts_with('@') && !control::is_stock_category(added.subject.substr(1))) {
    return error("{}", control::kAclUnknownCommand);
  }
  std::erase(commands_, added);
  commands_.push_back(added);
  return {};
}

std::string Selector::describe() const {
  std::string text;
  for (const std::string& rule : key_rules_) text += " " + rule;
  if (!channels_.contains("*")) text += " resetchannels";
  for (const std::string& channel : channels_) text += " &" + channel;
  if (!databases_.are_all()) text += " " + databases_.describe();
  if (commands_.empty() || commands_.front().subject != "@all") text += " -@all";
  for (const auto& [allows, subject] : commands_) text += (allows ? " +" : " -") + subject;
  return text.substr(1);
}

bool Selector::may_run(std::string_view command, std::string_view subcommand, std::string_view categories) const {
  bool allowed = false;
  for (const CommandRule& rule : commands_) {
    const std::string_view name = rule.subject;
    const bool matches = name.starts_with('@') ? name == "@all" || lists(categories, name.substr(1))
                                               : name == command || name == fmt::format("{}|{}", command, subcommand);
    if (matches) allowed = rule.allows;
  }
  return allowed;
}

bool Selector::may_subscribe(std::string_view channel, bool is_pattern) const {
  return may_run(is_pattern ? "psubscribe" : "subscribe", "", " pubsub slow ") &&
         std::ranges::any_of(channels_, [&](const std::string& allowed) {
           return allowed == "*" || (is_pattern ? allowed == channel : glob_match(allowed, channel));
         });
}

User User::with_all_rights(bool all_channels) {
  User user(all_channels);
  user.apply(std::vector<std::string>{"on", "nopass", "&*", "+@all"}).take();
  return user;
}

Status User::apply(std::span<const std::string> rules) {
  User edited = *this;
  const std::vector<std::string> whole =
      TRY(control::join_acl_selectors(std::vector<std::string_view>(rules.begin(), rules.end())));
  for (const std::string& text : whole) {
    const control::AclRule rule = control::parse_acl_rule(text);
    if (const Status applied = edited.apply(rule); !applied) {
      const bool secret = rule.kind == control::AclRule::Kind::kRemovePassword && !rule.is_hash;
      return error("Error in ACL SETUSER modifier '{}': {}", secret ? "<password>" : text, applied.error().message);
    }
  }
  *this = std::move(edited);
  return {};
}

Status User::apply(const control::AclRule& rule) {
  using enum control::AclRule::Kind;
  TRY(rule.check());
  switch (rule.kind) {
    case kOn:
    case kOff:
      enabled_ = rule.kind == kOn;
      break;
    case kNoPassword:
    case kResetPasswords:
      no_password_ = rule.kind == kNoPassword;
      hashes_.clear();
      break;
    case kAddPassword:
    case kRemovePassword:
      return change_password(rule);
    case kReset:
      *this = User(all_channels_);
      break;
    case kSelector:
      return add_selector(rule);
    case kClearSelectors:
      selectors_.erase(selectors_.begin() + 1, selectors_.end());
      break;
    case kEmpty:
    case kSanitizePayload:
    case kSkipSanitizePayload:
      break;
    default:
      return selectors_.front().apply(rule);
  }
  return {};
}

Status User::change_password(const control::AclRule& rule) {
  const std::string hash = rule.is_hash ? std::string(rule.subject) : sha256_hex(rule.subject);
  if (rule.kind == control::AclRule::Kind::kRemovePassword) {
    return hashes_.erase(hash) > 0 ? Status() : error("{}", control::kAclUnknownPassword);
  }
  hashes_.insert(hash);
  no_password_ = false;
  return {};
}

Status User::add_selector(const control::AclRule& rule) {
  Selector selector(all_channels_);
  for (const control::AclRule& inner : control::rules_in(rule)) TRY(selector.apply(inner));
  selectors_.push_back(std::move(selector));
  return {};
}

std::string User::describe() const {
  std::string text = enabled_ ? "on" : "off";
  if (no_password_) text += " nopass";
  for (const std::string& hash : hashes_) text += " #" + hash;
  text += " " + selectors_.front().describe();
  for (const Selector& selector : std::span(selectors_).subspan(1)) text += fmt::format(" ({})", selector.describe());
  return text;
}

bool User::accepts(std::string_view password) const {
  const std::string given = sha256_hex(password);
  const auto equal = [&](const std::string& hash) { return same_secret(hash, given); };
  return enabled_ && (no_password_ || std::ranges::any_of(hashes_, equal));
}

bool User::may_run(std::string_view command, std::string_view subcommand, std::string_view categories) const {
  return std::ranges::any_of(selectors_,
                             [&](const Selector& each) { return each.may_run(command, subcommand, categories); });
}

bool User::may_subscribe(std::string_view channel, bool is_pattern) const {
  return std::ranges::any_of(selectors_, [&](const Selector& each) { return each.may_subscribe(channel, is_pattern); });
}

}  // namespace redoubt::sentinel
