// One table of a program's settings. Config files, YAML, flags, CONFIG and the reference page all go through it.
// Each subsystem keeps its own variables and registers them here; a variable's first value is its default.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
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
  bool repeatable = false;            // Each directive adds to the value, as for `rename-command`.
  std::function<Status()> on_change;  // After CONFIG SET, not at start-up. A failure restores the old value.
  std::string default_value;          // Filled in by add().
};

class Settings {
 public:
  void add(Setting setting);
  const Setting* find(std::string_view name) const;  // By name or alias, in any letter case.
  const std::deque<Setting>& all() const { return settings_; }

 private:
  std::deque<Setting> settings_;
};

}  // namespace redoubt::config
