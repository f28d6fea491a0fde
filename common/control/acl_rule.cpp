#include "common/control/acl_rule.h"

#include <algorithm>
#include <charconv>
#include <utility>

#include "common/base/split.h"
#include "common/base/text.h"

namespace redoubt::control {
namespace {

constexpr std::pair<std::string_view, AclRule::Kind> kAclKeywords[] = {
    {"", AclRule::Kind::kEmpty},
    {"on", AclRule::Kind::kOn},
    {"off", AclRule::Kind::kOff},
    {"reset", AclRule::Kind::kReset},
    {"sanitize-payload", AclRule::Kind::kSanitizePayload},
    {"skip-sanitize-payload", AclRule::Kind::kSkipSanitizePayload},
    {"nopass", AclRule::Kind::kNoPassword},
    {"resetpass", AclRule::Kind::kResetPasswords},
    {"clearselectors", AclRule::Kind::kClearSelectors},
    {"allkeys", AclRule::Kind::kAllKeys},
    {"~*", AclRule::Kind::kAllKeys},
    {"resetkeys", AclRule::Kind::kResetKeys},
    {"allchannels", AclRule::Kind::kAllChannels},
    {"&*", AclRule::Kind::kAllChannels},
    {"resetchannels", AclRule::Kind::kResetChannels},
    {"alldbs", AclRule::Kind::kAllDatabases},
    {"resetdbs", AclRule::Kind::kResetDatabases},
    {"allcommands", AclRule::Kind::kAllCommands},
    {"+@all", AclRule::Kind::kAllCommands},
    {"nocommands", AclRule::Kind::kNoCommands},
    {"-@all", AclRule::Kind::kNoCommands},
};

bool is_open_selector(std::string_view text) { return text.starts_with('(') && !text.ends_with(')'); }

bool has_white_space(std::string_view text) {
  return std::ranges::any_of(text, [](char c) { return c == '\0' || c == ' ' || (c >= '\t' && c <= '\r'); });
}

AclRule parse_password_rule(std::string_view text, AclRule::Kind kind) {
  constexpr std::size_t kHashDigits = 64;
  AclRule rule{.kind = kind, .text = text, .subject = text.substr(1), .is_hash = text[0] == '#' || text[0] == '!'};
  const bool is_hex = rule.subject.find_first_not_of("0123456789abcdef") == std::string_view::npos;
  if (rule.is_hash && (rule.subject.size() != kHashDigits || !is_hex)) {
    rule.fault = "The password hash must be exactly 64 characters and contain only lowercase hexadecimal characters";
  }
  return rule;
}

// "~pattern", or "%R~pattern" with any of R and W.
AclRule parse_key_rule(std::string_view text) {
  const std::size_t tilde = std::min(text.find('~'), text.size());
  const std::string_view letters = tilde == 0 ? "RW" : text.substr(1, tilde - 1);
  AclRule rule{.kind = AclRule::Kind::kKeyPattern,
               .text = text,
               .subject = text.substr(std::min(tilde + 1, text.size())),
               .reads = letters.find_first_of("Rr") != std::string_view::npos,
               .writes = letters.find_first_of("Ww") != std::string_view::npos};
  if (letters.empty() || letters.find_first_not_of("RrWw") != std::string_view::npos || has_white_space(rule.subject)) {
    rule.fault = kAclSyntaxError;
  }
  return rule;
}

// Whether it names a known command or category is for the caller to say.
AclRule parse_command_rule(std::string_view text, AclRule::Kind kind) {
  const bool is_malformed = text.size() == 1 || text.ends_with('|') || has_white_space(text);
  return {.kind = kind, .text = text, .subject = text.substr(1), .fault = is_malformed ? kAclSyntaxError : ""};
}

constexpr std::string_view kDatabasesPrefix = "db=";

// Returns why the text is no database's number, or nothing. As in Valkey, it may have a sign and leading zeros.
std::string_view read_database(std::string_view text, int& number) {
  const bool is_negative = text.starts_with('-');
  if (is_negative || text.starts_with('+')) text.remove_prefix(1);
  if (text.empty() || text.find_first_not_of("0123456789") != std::string_view::npos) return kAclSyntaxError;
  const bool fits = std::from_chars(text.data(), text.data() + text.size(), number).ec == std::errc();
  return fits && (!is_negative || number == 0) ? "" : "The provided database ID is out of range";
}

AclRule parse_databases_rule(std::string_view text) {
  AclRule rule{.kind = AclRule::Kind::kDatabases, .text = text, .subject = text.substr(kDatabasesPrefix.size())};
  for (const std::string_view item : split(rule.subject, ',')) {
    int number = 0;
    if (rule.fault.empty()) rule.fault = read_database(item, number);
  }
  return rule;
}

}  // namespace

AclRule parse_acl_rule(std::string_view text) {
  using Kind = AclRule::Kind;
  for (const auto& [keyword, kind] : kAclKeywords) {
    if (equals_ignore_case(text, keyword)) return {.kind = kind, .text = text};
  }
  if (equals_ignore_case(text.substr(0, kDatabasesPrefix.size()), kDatabasesPrefix)) return parse_databases_rule(text);
  switch (text.front()) {
    case '>':
    case '#':
      return parse_password_rule(text, Kind::kAddPassword);
    case '<':
    case '!':
      return parse_password_rule(text, Kind::kRemovePassword);
    case '~':
    case '%':
      return parse_key_rule(text);
    case '&':
      return {.kind = Kind::kChannelPattern,
              .text = text,
              .subject = text.substr(1),
              .fault = has_white_space(text) ? kAclSyntaxError : ""};
    case '+':
      return parse_command_rule(text, Kind::kAllowCommand);
    case '-':
      return parse_command_rule(text, Kind::kDenyCommand);
    case '(':
      if (is_open_selector(text)) return {.kind = Kind::kSelector, .text = text, .fault = kAclSyntaxError};
      return {.kind = Kind::kSelector, .text = text, .subject = text.substr(1, text.size() - 2)};
    default:
      return {.kind = Kind::kUnknown, .text = text, .fault = kAclSyntaxError};
  }
}

std::vector<AclRule> parse_acl_rules(std::string_view text) {
  const std::vector<std::string_view> words = split(text, ' ');
  std::vector<AclRule> rules;
  for (std::size_t i = 0; i < words.size(); ++i) {
    std::string_view rule = words[i];
    while (is_open_selector(rule) && i + 1 < words.size()) rule = {rule.data(), rule.size() + 1 + words[++i].size()};
    if (!rule.empty()) rules.push_back(parse_acl_rule(rule));
  }
  return rules;
}

std::vector<AclRule> rules_in(const AclRule& selector) {
  std::vector<AclRule> rules;
  for (const std::string_view word : split(selector.subject, ' ')) {
    if (word.ends_with(')')) {
      // Written out for a file or another node, it would read as the selector's end.
      rules.push_back({.kind = AclRule::Kind::kUnknown,
                       .text = word,
                       .fault = "A pattern in a selector cannot end in ')'; write that as '[)]'"});
    } else if (!word.empty()) {
      rules.push_back(parse_acl_rule(word));
    }
  }
  return rules;
}

std::set<int> databases_in(const AclRule& rule) {
  std::set<int> numbers;
  for (const std::string_view item : split(rule.subject, ',')) {
    if (int number = 0; read_database(item, number).empty()) numbers.insert(number);
  }
  return numbers;
}

Result<std::vector<std::string>> join_acl_selectors(std::span<const std::string_view> arguments) {
  std::vector<std::string> rules;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const std::string_view opening = arguments[i];
    std::string& rule = rules.emplace_back(opening);
    while (is_open_selector(rule)) {
      if (++i == arguments.size()) return error("Unmatched parenthesis in acl selector starting at '{}'.", opening);
      rule.append(" ").append(arguments[i]);
    }
  }
  return rules;
}

}  // namespace redoubt::control
