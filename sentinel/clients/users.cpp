#include "sentinel/clients/users.h"

#include <algorithm>

#include "common/base/crypto.h"
#include "common/base/text.h"

namespace redoubt::sentinel {
namespace {

constexpr std::string_view kCategories =
    " all keyspace read write set sortedset list hash string bitmap hyperloglog geo stream pubsub admin fast slow "
    "blocking dangerous connection transaction scripting ";

bool lists(std::string_view words, std::string_view word) {
  return words.find(fmt::format(" {} ", word)) != std::string_view::npos;
}

bool is_plain(std::string_view text) {
  return std::ranges::all_of(text, [](char c) { return c > ' ' && c != '"' && c != '\''; });
}

}  // namespace

User User::with_all_rights() {
  User user;
  user.apply(std::vector<std::string>{"on", "nopass", "&*", "+@all"}).take();
  return user;
}

Status User::apply(std::span<const std::string> rules) {
  User edited = *this;
  for (const std::string& text : rules) {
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
      *this = {};
      break;
    case kAllChannels:
      channels_ = {"*"};
      break;
    case kResetChannels:
      channels_.clear();
      break;
    case kChannelPattern:
      if (!is_plain(rule.subject)) return error("{}", control::kAclSyntaxError);
      channels_.emplace(rule.subject);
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
    case kUnknown:
    case kSelector:
    case kClearSelectors:
      return error("{}", control::kAclSyntaxError);
    case kEmpty:
    case kAllKeys:
    case kResetKeys:
    case kKeyPattern:
    case kSanitizePayload:
    case kSkipSanitizePayload:
      break;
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

Status User::add_command_rule(const control::AclRule& rule) {
  if (!is_plain(rule.subject)) return error("{}", control::kAclSyntaxError);
  const CommandRule added{!rule.denies(), to_lower(rule.subject)};
  if (added.subject.starts_with('@') && !lists(kCategories, added.subject.substr(1))) {
    return error("{}", control::kAclUnknownCommand);
  }
  std::erase(commands_, added);
  commands_.push_back(added);
  return {};
}

std::string User::describe() const {
  std::string text = enabled_ ? "on" : "off";
  if (no_password_) text += " nopass";
  for (const std::string& hash : hashes_) text += " #" + hash;
  if (!channels_.contains("*")) text += " resetchannels";
  for (const std::string& channel : channels_) text += " &" + channel;
  if (commands_.empty() || commands_.front().subject != "@all") text += " -@all";
  for (const auto& [allows, subject] : commands_) text += (allows ? " +" : " -") + subject;
  return text;
}

bool User::accepts(std::string_view password) const {
  const std::string given = sha256_hex(password);
  const auto equal = [&](const std::string& hash) { return same_secret(hash, given); };
  return enabled_ && (no_password_ || std::ranges::any_of(hashes_, equal));
}

bool User::may_run(std::string_view command, std::string_view subcommand, std::string_view categories) const {
  bool allowed = false;
  for (const CommandRule& rule : commands_) {
    const std::string_view name = rule.subject;
    const bool matches = name.starts_with('@') ? name == "@all" || lists(categories, name.substr(1))
                                               : name == command || name == fmt::format("{}|{}", command, subcommand);
    if (matches) allowed = rule.allows;
  }
  return allowed;
}

bool User::may_subscribe(std::string_view channel, bool is_pattern) const {
  return std::ranges::any_of(channels_, [&](const std::string& allowed) {
    return allowed == "*" || (is_pattern ? allowed == channel : glob_match(allowed, channel));
  });
}

}  // namespace redoubt::sentinel
