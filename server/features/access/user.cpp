#include "server/features/access/user.h"

#include <algorithm>

#include "common/base/crypto.h"
#include "common/base/text.h"
#include "server/engine/call.h"
#include "server/engine/client.h"

namespace redoubt::server {
namespace {

constexpr std::size_t kHashDigits = 64;

Result<Selector> read_selector(std::string_view rules, const CommandTable& commands, bool all_channels) {
  Selector selector(all_channels);
  for (std::size_t at = rules.find_first_not_of(' '); at != std::string_view::npos;
       at = rules.find_first_not_of(' ', at)) {
    const std::size_t end = rules.find(' ', at);
    const std::string_view rule = rules.substr(at, end - at);
    // Written out for a file or another node, it would read as the selector's end.
    if (rule.ends_with(')')) return error("A pattern in a selector cannot end in ')'; write that as '[)]'");
    TRY(selector.apply(rule, commands));
    at = end;
  }
  return selector;
}

}  // namespace

Result<void, RuleError> User::apply(Argv rules, const CommandTable& commands, bool all_channels) {
  std::vector<std::string> whole_rules;
  for (std::size_t i = 0; i < rules.size(); ++i) {
    // A selector in parentheses may come as several arguments.
    const std::string_view opening = rules[i];
    std::string rule(opening);
    while (rule.starts_with('(') && !rule.ends_with(')')) {
      if (++i == rules.size())
        return RuleError{"", fmt::format("Unmatched parenthesis in acl selector starting at '{}'.", opening)};
      rule += fmt::format(" {}", rules[i]);
    }
    whole_rules.push_back(std::move(rule));
  }
  for (const std::string& rule : whole_rules) {
    if (const Status applied = apply_one(rule, commands, all_channels); !applied)
      return RuleError{rule, applied.error().message};
  }
  return {};
}

Status User::apply_one(std::string_view rule, const CommandTable& commands, bool all_channels) {
  const std::string word = to_lower(rule);
  if (word.empty()) return {};
  if (word == "on" || word == "off") {
    enabled = word == "on";
  } else if (word == "nopass" || word == "resetpass") {
    any_password = word == "nopass";
    passwords.clear();
  } else if (word == "sanitize-payload" || word == "skip-sanitize-payload") {
    sanitize_payload = word == "sanitize-payload";
  } else if (word == "clearselectors") {
    selectors.erase(selectors.begin() + 1, selectors.end());
  } else if (word == "reset") {
    *this = User(name, all_channels);
  } else if (std::string_view("><#!").find(rule.front()) != std::string_view::npos) {
    return change_password(rule);
  } else if (rule.starts_with('(')) {
    selectors.push_back(TRY(read_selector(rule.substr(1, rule.size() - 2), commands, all_channels)));
  } else {
    return selectors.front().apply(rule, commands);
  }
  return {};
}

Status User::change_password(std::string_view rule) {
  const bool hashed = rule.front() == '#' || rule.front() == '!';
  const std::string hash = hashed ? std::string(rule.substr(1)) : sha256_hex(rule.substr(1));
  if (hash.size() != kHashDigits || hash.find_first_not_of("0123456789abcdef") != std::string::npos) {
    return error("The password hash must be exactly 64 characters and contain only lowercase hexadecimal characters");
  }
  if (rule.front() == '<' || rule.front() == '!') {
    if (std::erase(passwords, hash) == 0)
      return error("The password you are trying to remove from the user does not exist");
    return {};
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

std::optional<Denial> User::check(const Command& command, Argv argv) const {
  std::optional<Denial> closest;
  for (const Selector& selector : selectors) {
    std::optional<Denial> denial = selector.check(command, argv);
    if (!denial) return std::nullopt;
    if (!closest || denial->reason > closest->reason) closest = std::move(denial);
  }
  return closest;
}

bool User::allows_channel(std::string_view channel, bool is_pattern) const {
  return std::ranges::any_of(selectors,
                             [&](const Selector& selector) { return selector.allows_channel(channel, is_pattern); });
}

bool User::reads_all_keys(const Command& command, Argv argv) const {
  return std::ranges::any_of(
      selectors, [&](const Selector& selector) { return selector.reads_all_keys() && !selector.check(command, argv); });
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
  return call.client.user == nullptr || call.client.user->reads_all_keys(call.command, call.argv);
}

}  // namespace redoubt::server
