#include <algorithm>

#include "common/control/stock_names.h"
#include "server/engine/command_table.h"
#include "server/engine/names.h"
#include "server/features/access/user.h"

namespace redoubt::server {
namespace {

void add_word(std::string& text, std::string_view word) {
  if (!text.empty() && !word.empty()) text += ' ';
  text += word;
}

}  // namespace

Status Selector::apply(const control::AclRule& rule, const CommandTable& commands) {
  using enum control::AclRule::Kind;
  if (control::AllowedDatabases::takes(rule)) return databases_.apply(rule);
  switch (rule.kind) {
    case kAllKeys:
    case kResetKeys:
      all_keys_ = rule.kind == kAllKeys;
      keys_.clear();
      return {};
    case kAllChannels:
    case kResetChannels:
      all_channels_ = rule.kind == kAllChannels;
      channels_.clear();
      return {};
    case kAllCommands:
    case kNoCommands:
      all_commands_ = rule.kind == kAllCommands;
      command_rules_.clear();
      return {};
    case kKeyPattern:
      return add_key_pattern(rule);
    case kChannelPattern:
      return add_channel_pattern(rule);
    case kAllowCommand:
    case kDenyCommand:
      return add_command_rule(rule, commands);
    case kUnknown:
      return rule.check();
    default:
      return error("{}", control::kAclSyntaxError);
  }
}

Status Selector::add_key_pattern(const control::AclRule& rule) {
  if (all_keys_) {
    return error(
        "Adding a pattern after the * pattern (or the 'allkeys' flag) is not valid and does not have any effect. Try "
        "'resetkeys' to start with an empty list of patterns");
  }
  TRY(rule.check());
  auto pattern = std::ranges::find(keys_, rule.subject, &KeyPattern::glob);
  if (pattern == keys_.end()) pattern = keys_.insert(pattern, {std::string(rule.subject), false, false});
  pattern->reads |= rule.reads;
  pattern->writes |= rule.writes;
  return {};
}

Status Selector::add_channel_pattern(const control::AclRule& rule) {
  if (all_channels_) {
    return error(
        "Adding a pattern after the * pattern (or the 'allchannels' flag) is not valid and does not have any effect. "
        "Try 'resetchannels' to start with an empty list of channels");
  }
  TRY(rule.check());
  if (std::ranges::find(channels_, rule.subject) == channels_.end()) channels_.emplace_back(rule.subject);
  return {};
}

Status Selector::add_command_rule(const control::AclRule& parsed, const CommandTable& commands) {
  const Error unknown{std::string(control::kAclUnknownCommand)};
  const bool allows = parsed.kind == control::AclRule::Kind::kAllowCommand;
  CommandRule rule{allows, to_lower(parsed.subject)};
  const std::string_view subject = rule.subject;
  if (subject.starts_with('@')) {
    const std::optional<Acl> category = category_named(subject.substr(1));
    if (!category && !control::is_stock_category(subject.substr(1))) return unknown;
    rule.category = category.value_or(Acl::kNone);
  } else if (commands.find_by_name(subject.substr(0, subject.find('|'))) == nullptr) {
    // The rule is kept, so that it applies if a later release has the command.
    if (!control::is_left_out_command(subject)) return unknown;
    TRY(parsed.check());
  } else if (commands.find_by_name(subject) == nullptr && !control::is_left_out_subcommand(subject)) {
    const std::size_t bar = subject.rfind('|');
    const auto* parent =
        allows && bar != std::string_view::npos ? commands.find_by_name(subject.substr(0, bar)) : nullptr;
    if (parent == nullptr) return unknown;
    if (parent->is_subcommand) return error("Allowing first-arg of a subcommand is not supported");
    TRY(parsed.check());
    if (!parent->subcommands.empty()) return unknown;
  }
  std::erase_if(command_rules_, [&](const CommandRule& old) {
    return old.subject == rule.subject || old.subject.starts_with(rule.subject + '|');
  });
  command_rules_.push_back(std::move(rule));
  return {};
}

bool Selector::allows_command(const Command& command, Argv argv) const {
  if (command.has(Flag::kNoAuth)) return true;
  const std::string_view container = command.name.substr(0, command.name.find('|'));
  for (auto rule = command_rules_.rbegin(); rule != command_rules_.rend(); ++rule) {
    const std::string_view subject = rule->subject;
    const bool by_first_argument = argv.size() > 1 && subject.size() > command.name.size() &&
                                   subject.starts_with(command.name) && subject[command.name.size()] == '|' &&
                                   equals_ignore_case(subject.substr(command.name.size() + 1), argv[1]);
    if (has_any(command.acl, rule->category) || subject == command.name || subject == container || by_first_argument) {
      return rule->allows;
    }
  }
  return all_commands_;
}

bool Selector::allows_key(const KeyUse& key) const {
  return std::ranges::any_of(keys_, [&](const KeyPattern& pattern) {
    return (pattern.reads || !key.reads) && (pattern.writes || !key.writes) && glob_match(pattern.glob, key.name);
  });
}

bool Selector::allows_channel(std::string_view channel, bool is_pattern) const {
  return all_channels_ || std::ranges::any_of(channels_, [&](const std::string& glob) {
           return is_pattern ? glob == channel : glob_match(glob, channel);
         });
}

bool Selector::reads_all_keys() const {
  return all_keys_ ||
         std::ranges::any_of(keys_, [](const KeyPattern& pattern) { return pattern.reads && pattern.glob == "*"; });
}

bool Selector::allows_everything() const {
  return all_commands_ && command_rules_.empty() && all_keys_ && all_channels_ && databases_.are_all();
}

std::optional<Denial> Selector::check(const Command& command, Argv argv, Selection selection) const {
  if (std::optional<std::string> barred = find_barred_database(databases_, command, argv, selection))
    return Denial{Denial::Reason::kDatabase, std::move(*barred)};
  if (!allows_command(command, argv)) return Denial{Denial::Reason::kCommand, std::string(command.name)};
  std::optional<Denial> denial;
  if (!all_keys_ && !command.has(Flag::kShardChannels)) {
    command.for_each_key(argv, [&](const KeyUse& key) {
      if (!denial && !allows_key(key)) denial = {Denial::Reason::kKey, std::string(key.name)};
    });
  }
  const bool publishes = command.name.ends_with("publish");
  const bool subscribes = command.name.ends_with("subscribe") && !command.name.ends_with("unsubscribe");
  if (!publishes && !subscribes) return denial;
  for (const std::string_view channel : argv.subspan(1, publishes ? 1 : argv.size() - 1)) {
    if (!allows_channel(channel, command.name == "psubscribe"))
      return Denial{Denial::Reason::kChannel, std::string(channel)};
  }
  return std::nullopt;
}

std::string Selector::describe_commands() const {
  std::string text = all_commands_ ? "+@all" : "-@all";
  for (const CommandRule& rule : command_rules_) add_word(text, (rule.allows ? "+" : "-") + rule.subject);
  return text;
}

std::string Selector::describe_keys() const {
  std::string text = all_keys_ ? "~*" : "";
  for (const auto& [glob, reads, writes] : keys_)
    add_word(text, (reads && writes ? "~" : reads ? "%R~" : "%W~") + glob);
  return text;
}

std::string Selector::describe_channels() const {
  std::string text = all_channels_ ? "&*" : "";
  for (const std::string& glob : channels_) add_word(text, "&" + glob);
  return text;
}

std::string Selector::describe() const {
  std::string text = describe_keys();
  if (!all_channels_) add_word(text, "resetchannels");
  add_word(text, describe_channels());
  add_word(text, databases_.describe());
  add_word(text, describe_commands());
  return text;
}

}  // namespace redoubt::server
