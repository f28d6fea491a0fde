#include "server/features/access/user.h"

#include <algorithm>

#include "common/base/crypto.h"
#include "server/data/keyspace/databases.h"
#include "server/engine/call.h"
#include "server/engine/client.h"

namespace redoubt::server {
namespace {

Result<Selector> read_selector(const control::AclRule& rules, const CommandTable& commands, bool all_channels) {
  TRY(rules.check());
  Selector selector(all_channels);
  for (const control::AclRule& rule : control::rules_in(rules)) TRY(selector.apply(rule, commands));
  return selector;
}

}  // namespace

Result<void, RuleError> User::apply(Argv rules, const CommandTable& commands, bool all_channels) {
  const Result<std::vector<std::string>> whole_rules = control::join_acl_selectors(rules);
  if (!whole_rules) return RuleError{"", whole_rules.error().message};
  for (const std::string& rule : *whole_rules) {
    if (const Status applied = apply_one(control::parse_acl_rule(rule), commands, all_channels); !applied)
      return RuleError{rule, applied.error().message};
  }
  return {};
}

Status User::apply_one(const control::AclRule& rule, const CommandTable& commands, bool all_channels) {
  using enum control::AclRule::Kind;
  switch (rule.kind) {
    case kEmpty:
      break;
    case kOn:
    case kOff:
      enabled = rule.kind == kOn;
      break;
    case kNoPassword:
    case kResetPasswords:
      any_password = rule.kind == kNoPassword;
      passwords.clear();
      break;
    case kSanitizePayload:
    case kSkipSanitizePayload:
      sanitize_payload = rule.kind == kSanitizePayload;
      break;
    case kClearSelectors:
      selectors.erase(selectors.begin() + 1, selectors.end());
      break;
    case kReset:
      *this = User(name, all_channels);
      break;
    case kAddPassword:
    case kRemovePassword:
      return change_password(rule);
    case kSelector:
      selectors.push_back(TRY(read_selector(rule, commands, all_channels)));
      break;
    default:
      return selectors.front().apply(rule, commands);
  }
  return {};
}

Status User::change_password(const control::AclRule& rule) {
  TRY(rule.check());
  const std::string hash = rule.is_hash ? std::string(rule.subject) : sha256_hex(rule.subject);
  if (rule.kind == control::AclRule::Kind::kRemovePassword) {
    return std::erase(passwords, hash) > 0 ? Status() : error("{}", control::kAclUnknownPassword);
  }
  if (std::ranges::find(passwords, hash) == passwords.end()) passwords.push_back(hash);
  any_password = false;
  return {};
}

bool User::accepts(std::string_view password) const {
  const std::string hash = sha256_hex(password);
  const auto same = [&](const std::string& known) { return same_secret(known, hash); };
  return enabled && (any_password || std::ranges::any_of(passwords, same));
}

std::optional<Denial> User::check(const Command& command, Argv argv, Selection selection) const {
  std::optional<Denial> closest;
  for (const Selector& selector : selectors) {
    std::optional<Denial> denial = selector.check(command, argv, selection);
    if (!denial) return std::nullopt;
    if (!closest || denial->reason > closest->reason) closest = std::move(denial);
  }
  return closest;
}

bool User::allows_channel(std::string_view channel, bool is_pattern) const {
  return std::ranges::any_of(selectors,
                             [&](const Selector& selector) { return selector.allows_channel(channel, is_pattern); });
}

bool User::reads_all_keys(const Command& command, Argv argv, Selection selection) const {
  return std::ranges::any_of(selectors, [&](const Selector& selector) {
    return selector.reads_all_keys() && !selector.check(command, argv, selection);
  });
}

std::vector<std::string_view> User::flags() const {
  std::vector<std::string_view> words = {enabled ? "on" : "off"};
  if (any_password) words.emplace_back("nopass");
  words.emplace_back(sanitize_payload ? "sanitize-payload" : "skip-sanitize-payload");
  return words;
}

std::string User::describe() const {
  std::string text;
  for (const std::string_view flag : flags()) text += fmt::format("{} ", flag);
  for (const std::string& hash : passwords) text += fmt::format("#{} ", hash);
  text += selectors.front().describe();
  for (const Selector& selector : std::span(selectors).subspan(1)) text += fmt::format(" ({})", selector.describe());
  return text;
}

bool may_read_all_keys(const Call& call) {
  const Selection selection{call.client.db, call.databases().count()};
  return call.client.user == nullptr || call.client.user->reads_all_keys(call.command, call.argv, selection);
}

}  // namespace redoubt::server
