#include "server/engine/command_table.h"

#include "common/control/stock_names.h"
#include "server/engine/call.h"

namespace redoubt::server {
namespace {

std::size_t name_hash(std::string_view text) {
  std::size_t hash = 0;
  for (const char c : text.substr(0, 24)) hash = hash * 31 + (c | 0x20);
  return hash;
}

Acl implied_categories(const Command& command) {
  constexpr std::pair<Flag, Acl> kImplied[] = {{Flag::kWrite, Acl::kWrite},
                                               {Flag::kAdmin, Acl::kAdmin | Acl::kDangerous},
                                               {Flag::kPubSub, Acl::kPubSub},
                                               {Flag::kFast, Acl::kFast},
                                               {Flag::kBlocking, Acl::kBlocking}};
  Acl categories = command.acl;
  for (const auto& [flag, category] : kImplied) {
    if (command.has(flag)) categories = categories | category;
  }
  if (command.has(Flag::kReadOnly) && !has_any(categories, Acl::kScripting)) categories = categories | Acl::kRead;
  return has_any(categories, Acl::kFast) ? categories : categories | Acl::kSlow;
}

Status help(Call& call) {
  const std::string_view name = call.command.name.substr(0, call.command.name.find('|'));
  const auto& subcommands = call.owner<CommandTable>().find_by_name(name)->subcommands;
  call.reply.array(1 + 2 * subcommands.size());
  call.reply.simple(to_upper(name) + " <subcommand> [<arg> [value] [opt] ...]. Subcommands are:");
  for (const CommandTable::Entry* entry : subcommands) {
    const std::string_view syntax = entry->command.syntax;
    call.reply.simple(fmt::format("{}{}{}", to_upper(entry->spoken_name), syntax.empty() ? "" : " ", syntax));
    call.reply.simple(fmt::format("    {}", entry->command.summary));
  }
  return {};
}

// The category that Redis gives a container's HELP.
Acl help_category(std::string_view name) {
  constexpr std::pair<std::string_view, Acl> kCategories[] = {
      {"client", Acl::kConnection}, {"command", Acl::kConnection}, {"object", Acl::kKeyspace},
      {"script", Acl::kScripting},  {"function", Acl::kScripting}, {"xinfo", Acl::kStream},
      {"xgroup", Acl::kStream}};
  for (const auto& [container, category] : kCategories) {
    if (container == name) return category;
  }
  return Acl::kNone;
}

}  // namespace

void CommandTable::add(std::string_view group, std::span<const Command> commands, Owner owner) {
  for (Command command : commands) {
    command.owner = owner;
    const std::size_t bar = command.name.find('|');
    if (bar == std::string_view::npos) {
      REDOUBT_CHECK(look_up(original_, command.name) == nullptr);
      const Entry& entry = make_entry(group, command);
      enter(original_, command.name, entry);
      enter(spoken_, command.name, entry);
      continue;
    }
    Entry& parent = container(group, command.name.substr(0, bar));
    // A declared HELP takes the place of the one that was made.
    if (const Entry* made = find_by_name(command.name)) {
      REDOUBT_CHECK(made->command.handler == help);
      Command& replaced = by_id_[made->command.id]->command;
      replaced.handler = command.handler;
      replaced.owner = owner;
      continue;
    }
    parent.subcommands.insert(parent.subcommands.end() - 1, &make_entry(group, command));
  }
}

Status CommandTable::rename(std::string_view name, std::string_view new_name) {
  const Entry* renamed = look_up(spoken_, name);
  const bool is_left_out = look_up(original_, name) == nullptr && control::is_left_out_command(name);
  if (renamed == nullptr && !is_left_out) return error("No such command in rename-command");
  if (look_up(spoken_, new_name) != nullptr) return error("Target command name already exists");
  if (renamed == nullptr) return {};
  by_id_[renamed->command.id]->spoken_name = to_lower(new_name);
  has_renames_ = true;
  spoken_ = {};
  for (const Entry& entry : entries_) {
    if (!entry.is_subcommand && !entry.spoken_name.empty()) enter(spoken_, entry.spoken_name, entry);
  }
  return {};
}

const CommandTable::Entry* CommandTable::find_by_name(std::string_view full_name) const {
  const std::size_t bar = full_name.find('|');
  const Entry* entry = look_up(original_, full_name.substr(0, bar));
  if (entry == nullptr || bar == std::string_view::npos) return entry;
  for (const Entry* subcommand : entry->subcommands) {
    if (equals_ignore_case(subcommand->command.name, full_name)) return subcommand;
  }
  return nullptr;
}

Error CommandTable::unknown(Argv argv) const {
  return look_up(spoken_, argv[0]) != nullptr ? resp::unknown_subcommand(argv) : resp::unknown_command(argv);
}

void CommandTable::reset_stats() {
  for (Entry& entry : entries_) entry.stats = {};
}

const CommandTable::Entry* CommandTable::look_up(const Names& names, std::string_view text) {
  for (std::size_t at = name_hash(text);; ++at) {
    const Name& name = names[at % names.size()];
    if (name.entry == nullptr || equals_ignore_case(name.text, text)) return name.entry;
  }
}

void CommandTable::enter(Names& names, std::string_view text, const Entry& entry) {
  std::size_t at = name_hash(text);
  while (names[at % names.size()].entry != nullptr) ++at;
  names[at % names.size()] = {text, &entry};
}

const Command* CommandTable::resolve(const Names& names, Argv argv) {
  const Entry* entry = look_up(names, argv[0]);
  if (entry == nullptr) return nullptr;
  if (entry->subcommands.empty() || argv.size() == 1) return &entry->command;
  for (const Entry* subcommand : entry->subcommands) {
    if (equals_ignore_case(subcommand->spoken_name, argv[1])) return &subcommand->command;
  }
  return nullptr;
}

CommandTable::Entry& CommandTable::make_entry(std::string_view group, const Command& command) {
  const std::size_t bar = command.name.find('|');
  Entry& entry = entries_.emplace_back();
  entry.command = command;
  entry.command.id = by_id_.size();
  entry.command.acl = implied_categories(command);
  entry.group = group;
  entry.is_subcommand = bar != std::string_view::npos;
  entry.spoken_name = command.name.substr(entry.is_subcommand ? bar + 1 : 0);
  by_id_.push_back(&entry);
  return entry;
}

CommandTable::Entry& CommandTable::container(std::string_view group, std::string_view name) {
  if (look_up(original_, name) == nullptr) {
    const Command made{.name = name, .arity = at_least(2), .summary = "Has subcommands; see its HELP."};
    add(group, {&made, 1});
  }
  Entry& entry = *by_id_[look_up(original_, name)->command.id];
  if (entry.subcommands.empty()) {
    entry.subcommands.push_back(&make_entry(group, {.name = made_names_.emplace_back(fmt::format("{}|help", name)),
                                                    .arity = exactly(2),
                                                    .flags = Flag::kLoading | Flag::kStale,
                                                    .acl = help_category(name),
                                                    .handler = help,
                                                    .summary = "Lists the subcommands.",
                                                    .owner = Owner(this)}));
  }
  return entry;
}

}  // namespace redoubt::server
