// An ACL user: who may log in as it, and what it may then do. Rules are Redis's and Valkey's.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/control/acl_rule.h"
#include "common/control/allowed_databases.h"
#include "server/engine/command.h"
#include "server/features/access/database_use.h"

namespace redoubt::server {

class CommandTable;

struct Denial {
  // When several selectors refuse, the latest of these is told.
  enum class Reason { kDatabase, kCommand, kKey, kChannel, kAuth };
  Reason reason;
  std::string object;
};

// One set of permissions. A request is allowed if any one selector allows all of it.
class Selector {
 public:
  explicit Selector(bool all_channels) : all_channels_(all_channels) {}

  Status apply(const control::AclRule& rule, const CommandTable& commands);
  std::optional<Denial> check(const Command& command, Argv argv, Selection selection) const;
  bool allows_command(const Command& command, Argv argv) const;
  bool allows_channel(std::string_view channel, bool is_pattern) const;
  bool reads_all_keys() const;
  bool allows_everything() const;
  const control::AllowedDatabases& databases() const { return databases_; }

  std::string describe_commands() const;
  std::string describe_keys() const;
  std::string describe_channels() const;
  std::string describe() const;

 private:
  struct KeyPattern {
    std::string glob;
    bool reads;
    bool writes;
  };
  struct CommandRule {
    bool allows;
    std::string subject;  // "@category", "command", "command|subcommand" or "command|first-argument".
    Acl category = Acl::kNone;
  };

  Status add_key_pattern(const control::AclRule& rule);
  Status add_channel_pattern(const control::AclRule& rule);
  Status add_command_rule(const control::AclRule& parsed, const CommandTable& commands);
  bool allows_key(const KeyUse& key) const;

  bool all_commands_ = false;  // Before the rules, of which the last that matches decides.
  std::vector<CommandRule> command_rules_;
  bool all_keys_ = false;
  std::vector<KeyPattern> keys_;
  bool all_channels_;
  std::vector<std::string> channels_;
  control::AllowedDatabases databases_;
};

struct RuleError {
  std::string rule;
  std::string cause;
};

struct User {
  User(std::string_view user_name, bool all_channels) : name(user_name), selectors{Selector(all_channels)} {}

  // On failure some of the rules have been applied: work on a copy. `all_channels` is acl-pubsub-default.
  Result<void, RuleError> apply(Argv rules, const CommandTable& commands, bool all_channels);

  bool accepts(std::string_view password) const;
  // Leave out `selection` only for a command on a key of database 0.
  std::optional<Denial> check(const Command& command, Argv argv, Selection selection = {}) const;
  bool allows_channel(std::string_view channel, bool is_pattern) const;
  bool reads_all_keys(const Command& command, Argv argv, Selection selection) const;
  std::vector<std::string_view> flags() const;
  std::string describe() const;  // Rules that make a new user into this one.

  std::string name;
  bool enabled = false;
  bool any_password = false;
  bool sanitize_payload = true;        // Only recorded: payloads are always checked.
  std::vector<std::string> passwords;  // SHA-256, in hexadecimal.
  std::vector<Selector> selectors;     // The first is the user's own.

 private:
  Status apply_one(const control::AclRule& rule, const CommandTable& commands, bool all_channels);
  Status change_password(const control::AclRule& rule);
};

// For commands that read keys which their arguments do not name.
bool may_read_all_keys(const Call& call);

}  // namespace redoubt::server
