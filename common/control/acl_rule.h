// The one parser of Redis's ACL rule language, with Valkey's rules for databases. It says what a rule means, and its
// callers apply that to their users. Rules are views of the text that was parsed. Error texts are Redis's and Valkey's.
#pragma once

#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/result.h"

namespace redoubt::control {

// For callers too, which alone know the user and the commands that a rule is applied to.
constexpr std::string_view kAclSyntaxError = "Syntax error";
constexpr std::string_view kAclUnknownCommand = "Unknown command or category name in ACL";
constexpr std::string_view kAclUnknownPassword = "The password you are trying to remove from the user does not exist";

struct AclRule {
  enum class Kind {
    kEmpty,
    kUnknown,
    // Of the user as a whole.
    kOn,
    kOff,
    kReset,
    kSanitizePayload,
    kSkipSanitizePayload,
    kNoPassword,
    kResetPasswords,
    kAddPassword,
    kRemovePassword,
    kSelector,
    kClearSelectors,
    // Permissions, which a selector may hold too.
    kAllKeys,
    kResetKeys,
    kKeyPattern,
    kAllChannels,
    kResetChannels,
    kChannelPattern,
    kAllDatabases,
    kResetDatabases,
    kDatabases,
    kAllCommands,
    kNoCommands,
    kAllowCommand,
    kDenyCommand,
  };

  Kind kind = Kind::kEmpty;
  std::string_view text;  // The whole rule.
  // A password or its hash, a pattern, a selector's rules, a list of databases such as "0,2", or "@category", "command"
  // or "command|argument".
  std::string_view subject;
  bool is_hash = false;  // Of a password.
  bool reads = false;    // Of a key pattern, as is the next.
  bool writes = false;
  std::string_view fault;  // Why it is malformed; empty if it is not.

  bool denies() const { return kind == Kind::kDenyCommand || kind == Kind::kNoCommands; }
  Status check() const { return fault.empty() ? Status() : Error{std::string(fault)}; }
};

// Takes any text. A malformed rule keeps its kind, since Redis reports some conflicts ahead of a fault.
AclRule parse_acl_rule(std::string_view text);
// Rules with spaces between them, as ACL LIST gives them. A selector is one rule.
std::vector<AclRule> parse_acl_rules(std::string_view text);
// The rules within a selector.
std::vector<AclRule> rules_in(const AclRule& selector);
// The numbers that a well-formed "db=" rule lists.
std::set<int> databases_in(const AclRule& rule);
// A command's arguments as whole rules: a selector may come as several.
Result<std::vector<std::string>> join_acl_selectors(std::span<const std::string_view> arguments);

}  // namespace redoubt::control
