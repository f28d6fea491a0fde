#include "common/config/statement.h"

#include <glob.h>

#include <filesystem>

#include "common/base/files.h"
#include "common/base/text.h"

namespace redoubt::config {
namespace {

constexpr int kMaxIncludeDepth = 16;

std::vector<std::string> matching_files(const std::string& pattern) {
  glob_t found{};
  std::vector<std::string> paths;
  if (::glob(pattern.c_str(), 0, nullptr, &found) == 0) paths.assign(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  ::globfree(&found);
  return paths;
}

}  // namespace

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

Result<Statements> expand_includes(const Statements& statements, const std::string& path, const Settings& settings,
                                   int depth) {
  Statements expanded;
  for (const Statement& statement : statements) {
    if (statement.name != "include") {
      expanded.push_back(statement);
      continue;
    }
    if (statement.words.size() != 1) return error("{}: 'include' takes one path", statement.origin);
    if (depth == kMaxIncludeDepth) return error("{}: this file includes itself", statement.origin);
    const std::string& pattern = statement.words.front();
    std::vector<std::string> files = matching_files(pattern);
    if (files.empty()) files = matching_files(std::filesystem::path(path).parent_path() / pattern);
    if (files.empty() && pattern.find_first_of("*?[") == std::string::npos) {
      return error("{}: cannot include {}: no such file", statement.origin, quote(pattern));
    }
    for (const std::string& file : files) {
      for (Statement& inner : TRY(read_statements(file, settings, depth + 1))) expanded.push_back(std::move(inner));
    }
  }
  return expanded;
}

Result<Statements> read_statements(const std::string& path, const Settings& settings, int depth) {
  const std::string text = TRY(read_file(path));
  const Statements statements = TRY(is_yaml_path(path) ? parse_yaml(text, path, settings) : parse_conf(text, path));
  return expand_includes(statements, path, settings, depth);
}

}  // namespace redoubt::config
