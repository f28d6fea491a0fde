#include "common/config/command_line.h"

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <map>
#include <numeric>

#include "common/base/files.h"
#include "common/base/log.h"
#include "common/base/text.h"
#include "common/base/version.h"
#include "common/config/reference.h"
#include "common/config/statement.h"

namespace redoubt::config {
namespace {

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j < row.size(); ++j) {
      diagonal = std::exchange(row[j], std::min({row[j] + 1, row[j - 1] + 1, diagonal + (letter != b[j - 1])}));
    }
  }
  return row.back();
}

Error unknown_directive(const Settings& settings, std::string_view name) {
  name = name.substr(0, 64);
  std::string hint;
  std::size_t nearest = 3;
  for (const Setting& setting : settings.all()) {
    if (const std::size_t distance = edit_distance(name, setting.name); distance < nearest) {
      nearest = distance;
      hint = fmt::format("; did you mean '{}'?", setting.name);
    }
  }
  return error("unknown directive '{}'{}", escape_controls(name), hint);
}

class Loader {
 public:
  explicit Loader(const Settings& settings) : settings_(settings) {}

  Status apply_all(const Statements& statements) {
    for (const Statement& statement : statements) {
      if (const Status applied = apply(statement); !applied) {
        return error("{}: {}", statement.origin, applied.error().message);
      }
    }
    return {};
  }

  std::vector<std::string> take_ignored() { return std::move(ignored_); }
  std::set<std::string> take_given() { return std::move(given_); }

 private:
  Status apply(const Statement& statement) {
    Status applied;
    if (const Setting* setting = settings_.find(statement.name)) {
      applied = assign(*setting, statement.words);
      given_.emplace(setting->name);
    } else if (const Directive* directive = settings_.find_directive(statement.name)) {
      applied = directive->apply(statement.words);
    } else if (!settings_.ignores(statement.name)) {
      return unknown_directive(settings_, statement.name);
    } else if (std::ranges::find(ignored_, statement.name) == ignored_.end()) {
      ignored_.push_back(statement.name);
    }
    if (!applied) return error("{}: {}", statement.name, escape_controls(applied.error().message));
    return {};
  }

  Status assign(const Setting& setting, const std::vector<std::string>& words) {
    if (words.size() != 1 && !setting.value.many_words && !setting.repeatable) {
      const bool comment = words.size() > 1 && words[1].starts_with('#');
      return error("takes one value, not {}{}", words.size(), comment ? " (a comment needs a line of its own)" : "");
    }
    // A lone word may itself be a list, as in `--save "60 1"`.
    const std::string value = words.size() == 1 ? words.front() : join_words(words);
    if (!setting.repeatable) return setting.value.set(value);
    std::string& total = totals_[setting.name];
    total = value.empty() || total.empty() ? value : total + " " + value;
    return setting.value.set(total);
  }

  const Settings& settings_;
  std::map<std::string_view, std::string> totals_;
  std::vector<std::string> ignored_;
  std::set<std::string> given_;
};

[[noreturn]] void print_and_exit(const std::string& text) {
  fmt::print("{}", text);
  std::exit(EXIT_SUCCESS);
}

}  // namespace

void Loaded::warn_of_ignored() const {
  if (!ignored.empty()) log::warn("These directives have no effect in Redoubt: {}", join_words(ignored));
}

Result<Loaded> load_arguments(const Settings& settings, std::span<const std::string_view> arguments) {
  Loader loader(settings);
  Loaded loaded;
  if (!arguments.empty() && !arguments.front().starts_with('-')) {
    const std::string path(arguments.front());
    TRY(loader.apply_all(TRY(read_statements(path, settings))));
    loaded.file = std::filesystem::absolute(path).lexically_normal();
    arguments = arguments.subspan(1);
  }
  TRY(loader.apply_all(TRY(expand_includes(TRY(parse_flags(arguments)), "", settings))));
  loaded.ignored = loader.take_ignored();
  loaded.given = loader.take_given();
  return loaded;
}

Loaded load_command_line(Settings& settings, int argc, const char* const* argv, const Program& program) {
  const std::vector<std::string_view> arguments(argv + 1, argv + argc);
  const auto asks = [&](std::string_view flag, std::string_view brief) {
    return std::ranges::count(arguments, flag) > 0 || (!arguments.empty() && arguments.front() == brief);
  };
  if (asks("--help", "-h")) print_and_exit(help_text(settings, program));
  if (asks("--version", "-v")) print_and_exit(fmt::format("{} {}\n", program.name, version()));
  if (asks("--reference", "--reference")) print_and_exit(reference_text(settings, program));
  return or_throw(load_arguments(settings, arguments));
}

Result<std::string> read_secret(const char* variable, const std::string& path) {
  if (path.empty()) {
    const char* value = std::getenv(variable);
    return std::string(value == nullptr ? "" : value);
  }
  const std::string text = TRY(read_file(path));
  std::string secret;
  for (const std::string_view line : split_lines(text)) {
    const std::size_t first = line.find_first_not_of(" \t");
    if (first == std::string_view::npos) continue;
    if (!secret.empty()) return error("{} must hold a secret on one line", path);
    secret = line.substr(first, line.find_last_not_of(" \t") - first + 1);
  }
  if (secret.empty()) return error("{} is empty: it should hold a secret", path);
  return secret;
}

}  // namespace redoubt::config
