#include "server/features/inspect/command_command.h"

#include <algorithm>

#include "common/config/settings.h"
#include "server/engine/call.h"
#include "server/engine/command_table.h"
#include "server/engine/names.h"
#include "server/engine/registry.h"
#include "server/features/inspect/command_tips.h"
#include "server/features/inspect/key_specs.h"
#include "server/features/inspect/syntax.h"

namespace redoubt::server {
namespace {

using Entry = CommandTable::Entry;

void reply_words(resp::Writer& reply, const std::vector<std::string>& words) {
  reply.set(words.size());
  for (const std::string& word : words) reply.simple(word);
}

template <typename Bits>
std::vector<std::string> names_of(Bits bits, std::span<const std::string_view> names, std::string_view prefix) {
  std::vector<std::string> found;
  for (std::size_t bit = 0; bit < names.size(); ++bit) {
    if (has_any(bits, static_cast<Bits>(1U << bit))) found.push_back(fmt::format("{}{}", prefix, names[bit]));
  }
  return found;
}

void reply_info(resp::Writer& reply, const Entry* entry) {
  if (entry == nullptr) return reply.null();
  const Command& command = entry->command;
  std::vector<std::string> flags = names_of(command.flags, kFlagNames, "");
  if (command.more_keys != nullptr) flags.emplace_back("movablekeys");
  const std::vector<std::string_view> tips = tips_for(command.name);
  reply.array(10);
  reply.bulk(command.name);
  reply.integer(command.arity);
  reply_words(reply, flags);
  for (const int number : {command.keys.first, command.keys.last, command.keys.step}) reply.integer(number);
  reply_words(reply, names_of(command.acl, kCategoryNames, "@"));
  reply.set(tips.size());
  for (const std::string_view tip : tips) reply.bulk(tip);
  write_key_specs(reply, command);
  entry->subcommands.empty() ? reply.set(0) : reply.array(entry->subcommands.size());
  for (const Entry* subcommand : entry->subcommands) reply_info(reply, subcommand);
}

void reply_arguments(resp::Writer& reply, const std::vector<Argument>& arguments) {
  constexpr std::string_view kTypes[] = {"string", "pure-token", "oneof", "block"};
  reply.array(arguments.size());
  for (const Argument& argument : arguments) {
    std::vector<std::string> flags;
    if (argument.optional) flags.emplace_back("optional");
    if (argument.multiple) flags.emplace_back("multiple");
    reply.map(2 + !argument.token.empty() + !flags.empty() + !argument.parts.empty());
    reply.field("name").bulk(argument.name);
    const bool is_key = argument.kind == Argument::Kind::kValue && argument.name == "key";
    reply.field("type").bulk(is_key ? "key" : kTypes[static_cast<int>(argument.kind)]);
    if (!argument.token.empty()) reply.field("token").bulk(argument.token);
    if (!flags.empty()) reply_words(reply.field("flags"), flags);
    if (!argument.parts.empty()) reply_arguments(reply.field("arguments"), argument.parts);
  }
}

void reply_docs(resp::Writer& reply, const std::vector<const Entry*>& entries) {
  reply.map(entries.size());
  for (const Entry* entry : entries) {
    const Command& command = entry->command;
    reply.field(command.name).map(2 + !command.syntax.empty() + !entry->subcommands.empty());
    reply.field("summary").bulk(command.summary);
    reply.field("group").bulk(entry->group);
    if (!command.syntax.empty()) reply_arguments(reply.field("arguments"), parse_syntax(command.syntax));
    if (!entry->subcommands.empty()) reply_docs(reply.field("subcommands"), entry->subcommands);
  }
}

bool listed(const Entry& entry) { return !entry.command.has(Flag::kHidden) && !entry.spoken_name.empty(); }

// Those that the arguments name, with null for an unknown one; with no arguments, all.
std::vector<const Entry*> chosen_entries(Call& call) {
  const CommandTable& table = call.owner<CommandTable>();
  std::vector<const Entry*> entries;
  if (call.args.done()) {
    for (const Entry& entry : table.entries()) {
      if (!entry.is_subcommand && listed(entry)) entries.push_back(&entry);
    }
  }
  for (const std::string_view name : call.args.rest()) {
    const Entry* entry = table.find_by_name(name);
    entries.push_back(entry != nullptr && listed(*entry) ? entry : nullptr);
  }
  return entries;
}

Status info(Call& call) {
  const std::vector<const Entry*> entries = chosen_entries(call);
  call.reply.array(entries.size());
  for (const Entry* entry : entries) reply_info(call.reply, entry);
  return {};
}

Status docs(Call& call) {
  std::vector<const Entry*> entries = chosen_entries(call);
  std::erase(entries, nullptr);
  reply_docs(call.reply, entries);
  return {};
}

Status count(Call& call) {
  call.reply.integer(std::ssize(chosen_entries(call)));
  return {};
}

Status list(Call& call) {
  std::string filter;
  std::string_view operand;
  if (call.args.accept("filterby", 2)) {
    filter = to_lower(call.args.next());
    operand = call.args.next();
    if (filter != "module" && filter != "aclcat" && filter != "pattern") return syntax_error();
  }
  TRY(call.args.finish());
  std::vector<std::string_view> names;
  for (const Entry& entry : call.owner<CommandTable>().entries()) {
    const bool wanted =
        filter.empty() || (filter == "pattern" && glob_match(operand, entry.command.name, true)) ||
        (filter == "aclcat" && has_any(entry.command.acl, category_named(operand).value_or(Acl::kNone)));
    if (wanted && listed(entry)) names.push_back(entry.command.name);
  }
  call.reply.bulks(names);
  return {};
}

template <bool kWithFlags>
Status getkeys(Call& call) {
  const Argv argv = call.args.rest();
  const Command* command = call.owner<CommandTable>().find(argv);
  if (command == nullptr) return error("ERR Invalid command specified");
  if ((command->keys.first == 0 && command->more_keys == nullptr) || command->has(Flag::kShardChannels)) {
    return error("ERR The command has no key arguments");
  }
  if (!command->accepts(argv.size())) return error("ERR Invalid number of arguments specified for command");
  std::vector<KeyUse> keys;
  command->for_each_key(argv, [&](const KeyUse& key) { keys.push_back(key); });
  if (keys.empty() && !command->has(Flag::kNoMandatoryKeys))
    return error("ERR Invalid arguments specified for command");
  call.reply.array(keys.size());
  for (std::size_t i = 0; i < keys.size(); ++i) {
    if (kWithFlags) call.reply.array(2);
    call.reply.bulk(keys[i].name);
    if (kWithFlags) write_key_flags(call.reply, *command, i, keys[i]);
  }
  return {};
}

constexpr Command describing(std::string_view name, int arity, Status (*handler)(Call&), std::string_view syntax,
                             std::string_view summary) {
  return {.name = name,
          .arity = arity,
          .flags = Flag::kLoading | Flag::kStale,
          .acl = Acl::kConnection,
          .handler = handler,
          .syntax = syntax,
          .summary = summary};
}

constexpr Command kCommandCommands[] = {
    describing("command", at_least(1), info, "", "Describes every command."),
    describing("command|info", at_least(2), info, "[name [name ...]]",
               "Gives commands' arity, flags, keys and categories."),
    describing("command|docs", at_least(2), docs, "[name [name ...]]", "Gives commands' summaries and arguments."),
    describing("command|count", exactly(2), count, "", "Counts the commands."),
    describing("command|list", at_least(2), list, "[FILTERBY <MODULE module | ACLCAT category | PATTERN pattern>]",
               "Names the commands."),
    describing("command|getkeys", at_least(3), getkeys<false>, "command [arg [arg ...]]",
               "Finds the keys in a request."),
    describing("command|getkeysandflags", at_least(3), getkeys<true>, "command [arg [arg ...]]",
               "Finds the keys in a request, with how each is used."),
};

}  // namespace

void add_command_command(Registry& registry) {
  CommandTable& commands = registry.commands;
  commands.add("server", kCommandCommands, &commands);
  registry.settings.add_directive(
      {.name = "rename-command",
       .help = "`rename-command NAME NEW` renames a command; an empty new name disables it.",
       .apply = [&commands](std::span<const std::string> words) -> Status {
         if (words.size() != 2) return error("wrong number of arguments");
         return commands.rename(words[0], words[1]);
       }});
}

}  // namespace redoubt::server
