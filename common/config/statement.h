// The three spellings of a configuration (redis.conf, YAML and flags), each read into the same list of statements.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/result.h"

namespace redoubt::config {

class Settings;

struct Statement {
  std::string name;  // In lower case.
  std::vector<std::string> words;
  std::string origin;  // "file:line", or "command line".
};
using Statements = std::vector<Statement>;

bool is_yaml_path(std::string_view path);
// Without the byte order mark, if any, and without line ends.
std::vector<std::string_view> split_lines(std::string_view text);

Result<Statements> parse_conf(std::string_view text, std::string_view path);
// The table tells whether a list is one value or several statements.
Result<Statements> parse_yaml(const std::string& text, std::string_view path, const Settings& settings);
Result<Statements> parse_flags(std::span<const std::string_view> arguments);

// Replaces each `include` with what it names. A relative path is looked up from the working directory, as in Redis,
// and then beside `path`.
Result<Statements> expand_includes(const Statements& statements, const std::string& path, const Settings& settings,
                                   int depth = 0);
Result<Statements> read_statements(const std::string& path, const Settings& settings, int depth = 0);

// `name: value`, or a list if there is not just one value.
std::string yaml_entry(std::string_view name, std::span<const std::string> values);

}  // namespace redoubt::config
