#include "server/fleet/users/rule_edits.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <iterator>
#include <set>

#include "common/base/split.h"
#include "common/control/acl_rule.h"
#include "common/control/allowed_databases.h"
#include "common/control/user_rules.h"

namespace redoubt::server {
namespace {

using Words = std::vector<std::string_view>;

Words words_of(std::string_view text) { return text.empty() ? Words() : split(text, ' '); }
std::string text_of(const Words& words) { return fmt::to_string(fmt::join(words, " ")); }
bool has(const Words& words, std::string_view word) { return std::ranges::find(words, word) != words.end(); }
bool denies(std::string_view rule) { return control::parse_acl_rule(rule).denies(); }
std::string_view subject_of(std::string_view rule) { return control::parse_acl_rule(rule).subject; }

Words without(Words words, const Words& others) {
  std::erase_if(words, [&](std::string_view word) { return has(others, word); });
  return words;
}

Words common(const Words& words, const Words& others) { return without(words, without(words, others)); }

Words joined(Words words, const Words& others) {
  std::ranges::copy(without(others, words), std::back_inserter(words));
  return words;
}

Words edit_set(const Words& was, const Words& now, const Words& present) {
  return joined(without(present, without(was, now)), without(now, was));
}

struct Permissions {
  explicit Permissions(std::string_view text) {
    using enum control::AclRule::Kind;
    for (const control::AclRule& rule : control::parse_acl_rules(text)) {
      if (rule.kind == kSelector) {
        selectors.push_back(rule.text);
      } else if (rule.kind == kAllCommands || rule.kind == kNoCommands) {
        all_commands = rule.kind == kAllCommands;
        commands.clear();
      } else if (rule.kind == kAllowCommand || rule.kind == kDenyCommand) {
        commands.push_back(rule.text);
      } else if (rule.kind == kAllChannels || rule.kind == kChannelPattern) {
        channels.push_back(rule.text);
      } else if (control::AllowedDatabases::takes(rule)) {
        if (!databases.apply(rule)) databases.listed.emplace();
      } else if (rule.kind != kResetChannels) {
        keys.push_back(rule.text);
      }
    }
  }

  Words keys;
  Words channels;
  control::AllowedDatabases databases;
  bool all_commands = false;
  Words commands;  // The last that matches decides.
  Words selectors;
};

Words edit_patterns(const Words& was, const Words& now, const Words& present, std::string_view all) {
  // Patterns that take the place of `all` only narrow.
  if (has(was, all) && !has(now, all)) return has(present, all) ? now : common(present, now);
  const Words patterns = edit_set(was, now, present);
  return has(patterns, all) ? Words{all} : patterns;
}

control::AllowedDatabases edit_databases(const control::AllowedDatabases& was, const control::AllowedDatabases& now,
                                         const control::AllowedDatabases& present) {
  if (was == now) return present;
  if (now.are_all() || present.are_all()) return now;
  std::set<int> listed = *present.listed;
  std::erase_if(listed, [&](int number) { return was.contains(number) && !now.contains(number); });
  std::ranges::copy_if(*now.listed, std::inserter(listed, listed.end()),
                       [&](int number) { return !was.contains(number); });
  return {listed};
}

Words edit_selectors(const Words& was, const Words& now, const Words& present) {
  // A new version of a selector that a command took away would bring all of it back.
  const Words dropped = without(was, now);
  return without(dropped, present).empty() ? edit_set(was, now, present) : without(present, dropped);
}

void put_last(Words& rules, std::string_view rule) {
  std::erase_if(rules, [&](std::string_view old) { return subject_of(old) == subject_of(rule); });
  rules.push_back(rule);
}

// For an edit that keeps its `+@all` or `-@all`.
Words edit_command_rules(const Words& was, const Words& now, const Words& present) {
  const Words allowed_for_sure(std::find_if(present.rbegin(), present.rend(), denies).base(), present.end());
  Words rules = without(present, without(was, now));
  // Order matters, so the rules after the first difference are said again.
  const Words kept = common(was, now);
  for (const std::string_view rule : Words(std::ranges::mismatch(now, kept).in1, now.end())) {
    if (denies(rule) || !has(was, rule) || has(allowed_for_sure, rule)) put_last(rules, rule);
  }
  return rules;
}

std::string edit_commands(const Permissions& was, const Permissions& now, const Permissions& present) {
  const auto text = [](bool all, const Words& rules) { return text_of(joined({all ? "+@all" : "-@all"}, rules)); };
  if (was.all_commands == now.all_commands)
    return text(present.all_commands, edit_command_rules(was.commands, now.commands, present.commands));
  if (was.all_commands == present.all_commands && was.commands == present.commands)
    return text(now.all_commands, now.commands);

  // The edit starts afresh, and what commands took away is taken from that too.
  Words rules = now.commands;
  if (!now.all_commands && !present.all_commands)
    std::erase_if(rules, [&](std::string_view rule) { return !denies(rule) && !has(present.commands, rule); });
  for (const std::string_view rule : without(present.commands, was.commands)) {
    if (denies(rule)) put_last(rules, rule);
  }
  std::string result = text(now.all_commands, rules);
  for (const std::string_view rule : without(was.commands, present.commands)) {
    // A first argument can be allowed, but not denied.
    if (now.all_commands && !denies(rule)) result += fmt::format(" -{}", split(subject_of(rule), '|').front());
  }
  return result;
}

}  // namespace

Words added_passwords(std::string_view was, std::string_view now) { return without(words_of(now), words_of(was)); }

std::string edit_passwords(std::string_view was, std::string_view now, std::string_view present) {
  if (was == now) return std::string(present);
  if (common(words_of(was), words_of(now)).empty()) return std::string(now);
  Words passwords = edit_set(words_of(was), words_of(now), words_of(present));
  if (passwords.size() > 1) std::erase(passwords, control::UserRules::kNoPassword);
  return text_of(passwords);
}

std::string edit_permissions(std::string_view was, std::string_view now, std::string_view present) {
  if (was == now) return std::string(present);
  if (was == present) return std::string(now);
  const Permissions from(was);
  const Permissions to(now);
  const Permissions held(present);
  Words words = edit_patterns(from.keys, to.keys, held.keys, "~*");
  const Words channels = edit_patterns(from.channels, to.channels, held.channels, "&*");
  if (!has(channels, "&*")) words.emplace_back("resetchannels");
  words = joined(words, channels);
  const std::string databases = edit_databases(from.databases, to.databases, held.databases).describe();
  if (!databases.empty()) words.emplace_back(databases);
  const std::string commands = edit_commands(from, to, held);
  words.emplace_back(commands);
  return text_of(joined(words, edit_selectors(from.selectors, to.selectors, held.selectors)));
}

}  // namespace redoubt::server
