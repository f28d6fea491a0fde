// How every daemon reads its configuration: PROGRAM [file.conf | file.yaml] [--DIRECTIVE VALUE...]...
#pragma once

#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/result.h"
#include "common/config/settings.h"

namespace redoubt::config {

struct Program {
  std::string_view name;     // "redoubt-server".
  std::string_view summary;  // Shown by --help, under the usage line.
};

struct Loaded {
  std::string file;                  // An absolute path, or empty if none was given.
  std::vector<std::string> ignored;  // Directives that were given and mean nothing here.
  std::set<std::string> given;       // The settings that the file or a flag named.

  // Names those directives in one warning. Call it once the log is open.
  void warn_of_ignored() const;
};

// Applies the file, then the flags. Throws StartupError. Prints and exits for --help, --version and --reference.
[[nodiscard]] Loaded load_command_line(Settings& settings, int argc, const char* const* argv, const Program& program);

// The same without the program's name, the printing and the throwing.
Result<Loaded> load_arguments(const Settings& settings, std::span<const std::string_view> arguments);

// The secret in the file at `path`, without surrounding space, or with no path the one in the environment variable.
// Empty if there is neither.
Result<std::string> read_secret(const char* variable, const std::string& path);

}  // namespace redoubt::config
