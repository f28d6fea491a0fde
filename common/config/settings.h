// One table of a program's settings. Config files, YAML, flags, CONFIG and the reference page all go through it.
// Each subsystem keeps its own variables and registers them here; a variable's first value is its default.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/result.h"

namespace redoubt::config {

// How a setting's value is read and written as text.
struct Binding {
  std::function<std::string()> get;
  std::function<Status(std::string_view)> set;  // Changes nothing if it fails. Errors are worded as in Redis.
  bool many_words = false;                      // A directive's words are joined with spaces, as for `save`.
};

Binding boolean(bool& variable);
Binding integer(std::int64_t& variable, std::int64_t least, std::int64_t most);
Binding bytes(std::int64_t& variable, std::int64_t least, std::int64_t most);  // Takes units: "64mb".
Binding text(std::string& variable);
Binding words(std::vector<std::string>& variable);
Binding comma_list(std::vector<std::string>& variable);  // Items are parted by commas or spaces.
Binding choice(std::vector<std::string_view> names, std::function<int()> get, std::function<void(int)> set);

// `names` are in the order of the enum's values.
template <typename Enum>
Binding choice(Enum& variable, std::vector<std::string_view> names) {
  return choice(
      std::move(names), [&variable] { return static_cast<int>(variable); },
      [&variable](int index) { variable = static_cast<Enum>(index); });
}

struct Setting {
  std::string_view name;
  std::string_view alias;
  Binding value;
  std::string_view help;              // One sentence, for --help and the reference page.
  bool startup_only = false;          // CONFIG SET refuses it.
  bool secret = false;                // Kept out of logs, MONITOR and the slow log.
  bool repeatable = false;            // Directives add up, as for `save`: set() gets all their words so far.
  std::function<Status()> on_change;  // After CONFIG SET, not at start-up. A failure restores the old value.
  bool irreversible = false;          // Its `on_change` cannot be undone, so it comes last and must not fail.
  bool is_protected = false;          // CONFIG SET needs `enable-protected-configs`.
  std::string default_value;          // Filled in by add().
};

// A directive that is not one value, such as `user ...` or `sentinel monitor ...`. CONFIG GET and SET do not see it.
struct Directive {
  std::string_view name;
  std::string_view help;
  std::function<Status(std::span<const std::string> words)> apply;  // Given the words after the name.
  // If set, a rewrite replaces the directive's lines with these (each without the name); otherwise it keeps them.
  std::function<std::vector<std::string>()> current;
};

class Settings {
 public:
  void add(Setting setting);
  void add_directive(Directive directive);
  // Redis's directives that mean nothing here. A file may hold them; they are named in one warning.
  // A setting or directive of the same name comes first.
  void ignore(std::span<const std::string_view> names);

  const Setting* find(std::string_view name) const;  // By name or alias, in any letter case.
  const std::deque<Setting>& all() const { return settings_; }
  const Directive* find_directive(std::string_view name) const;
  const std::deque<Directive>& directives() const { return directives_; }
  bool ignores(std::string_view name) const;
  const std::vector<std::string_view>& ignored() const { return ignored_; }

 private:
  std::deque<Setting> settings_;
  std::deque<Directive> directives_;
  std::vector<std::string_view> ignored_;
};

// "1k" is 1000 and "1kb" is 1024, in any letter case, up to "gb".
std::optional<std::int64_t> parse_bytes(std::string_view text);
// The word as a config file must spell it: quoted only if it has to be.
std::string spell_word(std::string_view word);
std::string join_words(std::span<const std::string> words);

}  // namespace redoubt::config
