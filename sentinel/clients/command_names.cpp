#include "sentinel/clients/command_names.h"

#include "common/base/text.h"
#include "sentinel/clients/client_service.h"

namespace redoubt::sentinel {

Status CommandNames::rename(std::string_view name, std::string_view new_name) {
  const std::string_view command = command_named(name);
  if (command.empty()) return error("No such command in rename-command");
  if (!command_named(new_name).empty()) return error("Target command name already exists");
  renamed_[command] = new_name;
  return {};
}

bool CommandNames::names(std::string_view word, std::string_view command) const {
  const auto found = renamed_.find(command);
  return !word.empty() && equals_ignore_case(word, found == renamed_.end() ? command : found->second);
}

std::string_view CommandNames::command_named(std::string_view word) const {
  for (const std::span<const Command> table : {sentinel_commands(), connection_commands()}) {
    for (const Command& command : table) {
      if (names(word, command.name)) return command.name;
    }
  }
  return {};
}

}  // namespace redoubt::sentinel
