#include "common/config/statement.h"

#include "common/base/text.h"

namespace redoubt::config {

bool is_yaml_path(std::string_view path) {
  const std::string lower = to_lower(path);
  return lower.ends_with(".yaml") || lower.ends_with(".yml");
}

std::vector<std::string_view> split_lines(std::string_view text) {
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    lines.push_back(text.substr(0, text.find_first_of("\r\n")));
    text.remove_prefix(lines.back().size());
    if (text.starts_with('\r')) text.remove_prefix(1);
    if (text.starts_with('\n')) text.remove_prefix(1);
  }
  return lines;
}

Result<Statements> parse_conf(std::string_view text, std::string_view path) {
  if (text.find('\0') != std::string_view::npos) return error("{}: not a text file; save it as UTF-8", path);
  Statements statements;
  int number = 0;
  for (const std::string_view line : split_lines(text)) {
    ++number;
    const std::size_t start = line.find_first_not_of(" \t\f\v");
    if (start == std::string_view::npos || line[start] == '#') continue;
    const auto words = split_words(line);
    if (!words) return error("{}:{}: unbalanced quotes", path, number);
    statements.push_back(
        {to_lower(words->front()), {words->begin() + 1, words->end()}, fmt::format("{}:{}", path, number)});
  }
  return statements;
}

Result<Statements> parse_flags(std::span<const std::string_view> arguments) {
  Statements statements;
  for (const std::string_view argument : arguments) {
    if (argument.starts_with("--")) {
      const std::size_t equals = argument.find('=');
      statements.push_back({to_lower(argument.substr(0, equals).substr(2)), {}, "command line"});
      if (equals != std::string_view::npos) statements.back().words.emplace_back(argument.substr(equals + 1));
    } else if (statements.empty()) {
      return error("unexpected argument {}: settings are given as --NAME VALUE (see --help)", quote(argument));
    } else {
      statements.back().words.emplace_back(argument);
    }
  }
  return statements;
}

}  // namespace redoubt::config
