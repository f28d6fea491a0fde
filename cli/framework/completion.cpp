#include "cli/framework/completion.h"

namespace redoubt::cli {

namespace {

// What may follow each command path; "" is the start of the line.
std::map<std::string, std::string> words_by_path(const Commands& commands) {
  std::map<std::string, std::string> words;
  for (const Command& command : commands) {
    const std::size_t space = command.path.find(' ');
    words[std::string(command.path.substr(0, space == std::string_view::npos ? 0 : space))] +=
        fmt::format("{} ", command.path.substr(space + 1));
    for (const Option& option : command.options) {
      if (option.name.starts_with('-')) words[std::string(command.path)] += fmt::format("{} ", option.name);
    }
    words.try_emplace(std::string(command.path));
  }
  for (auto& [path, listed] : words) {
    for (const Option& option : common_options()) listed += fmt::format("{} ", option.name);
    listed += "--help";
  }
  return words;
}

}  // namespace

std::string completion_script(const Commands& commands, std::string_view shell) {
  const std::map<std::string, std::string> words = words_by_path(commands);
  std::string cases;
  // In reverse order, "group create" is tried before "group", and "" last.
  for (auto entry = words.rbegin(); entry != words.rend(); ++entry) {
    const std::string start = entry->first.empty() ? "" : fmt::format("* {} ", entry->first);
    cases += shell == "fish"
                 ? fmt::format("    case '{}*'\n      string split ' ' -- '{}'\n", start, entry->second)
                 : fmt::format("    *\"{}\"*) words='{}' ;;\n", start.substr(start.empty() ? 0 : 1), entry->second);
  }
  if (shell == "fish") {
    return fmt::format(
        "function __redoubt_words\n  switch (string join ' ' -- (commandline -opc))' '\n{}  end\nend\n"
        "complete -c redoubt -a '(__redoubt_words)'\n",
        cases);
  }
  return fmt::format(
      "{}_redoubt() {{\n  local words\n  case \"${{COMP_WORDS[*]:0:$COMP_CWORD}} \" in\n{}  esac\n"
      "  COMPREPLY=($(compgen -W \"$words\" -- \"${{COMP_WORDS[COMP_CWORD]}}\"))\n}}\n"
      "complete -o default -F _redoubt redoubt\n",
      shell == "zsh" ? "autoload -U +X bashcompinit && bashcompinit\n" : "", cases);
}

}  // namespace redoubt::cli
