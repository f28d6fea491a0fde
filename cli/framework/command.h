// The table of commands. Parsing, --help and shell completion all come from it.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/result.h"

namespace redoubt::cli {

enum class Exit { kDone = 0, kFailed = 1, kUsage = 2, kUnavailable = 3, kForbidden = 4, kUnhealthy = 5, kDrift = 6 };

struct Failure {
  Failure(Exit exit, std::string text) : code(exit), message(std::move(text)) {}
  Failure(const Error& error) : message(error.message) {}

  Exit code = Exit::kFailed;
  std::string message;  // Empty if the output has said it all.
  int status = 0;       // Of the API's answer, if that is the cause.
  std::string field;    // The input at fault, if that answer names one.
};

using Outcome = Result<void, Failure>;

struct Option {
  enum class Kind { kFlag, kText, kInteger, kTexts };

  std::string_view name;  // "--to", or "group" for a positional argument.
  Kind kind = Kind::kText;
  std::string_view help;
  bool required = false;
  std::vector<std::string> choices;
};

inline Option flag(std::string_view name, std::string_view help) { return {name, Option::Kind::kFlag, help}; }
inline Option text(std::string_view name, std::string_view help) { return {name, Option::Kind::kText, help}; }
inline Option integer(std::string_view name, std::string_view help) { return {name, Option::Kind::kInteger, help}; }
inline Option texts(std::string_view name, std::string_view help) { return {name, Option::Kind::kTexts, help}; }
inline Option required(Option option) {
  option.required = true;
  return option;
}
inline Option choice(std::string_view name, std::vector<std::string> choices, std::string_view help) {
  return {name, Option::Kind::kText, help, false, std::move(choices)};
}

inline std::vector<Option> concatenated(std::initializer_list<std::vector<Option>> lists) {
  std::vector<Option> all;
  for (const std::vector<Option>& list : lists) all.insert(all.end(), list.begin(), list.end());
  return all;
}

// The values that were given, by option name.
class Arguments {
 public:
  void set(std::string_view name, std::vector<std::string> values) { values_[name] = std::move(values); }

  bool has(std::string_view name) const { return values_.contains(name); }
  std::vector<std::string> texts(std::string_view name) const {
    return has(name) ? values_.at(name) : std::vector<std::string>();
  }
  std::string text(std::string_view name) const { return has(name) ? values_.at(name).back() : ""; }
  std::optional<std::int64_t> integer(std::string_view name) const {
    return has(name) ? std::optional(std::stoll(text(name))) : std::nullopt;
  }

 private:
  std::map<std::string_view, std::vector<std::string>> values_;
};

struct Command {
  std::string_view path;  // "status", or "group create" after "group" has been listed.
  std::string_view summary;
  std::vector<Option> options;
  std::string_view example;
  std::function<Outcome(const Arguments&)> run;  // Empty for a command that only holds others.
};

using Commands = std::vector<Command>;

// Options that every command takes.
std::vector<Option> common_options();

// Parses the command line, runs the command, and yields the exit status.
int run_command_line(const Commands& commands, int argc, const char* const* argv);

}  // namespace redoubt::cli
