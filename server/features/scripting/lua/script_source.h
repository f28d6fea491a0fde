// What the text of a script or library says about itself.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/result.h"

namespace redoubt::server::lua {

class ScriptFlags {
 public:
  enum Flag : std::uint8_t { kNoWrites, kAllowOom, kAllowStale, kNoCluster, kAllowCrossSlotKeys };

  bool has(Flag flag) const { return bits_ >> flag & 1; }
  bool add(std::string_view name);  // False if there is no such flag.
  std::vector<std::string_view> names() const;

 private:
  std::uint8_t bits_ = 0;
};

// In both, `code` keeps the shebang's line break, so that line numbers stay right.
struct ScriptSource {
  std::optional<ScriptFlags> flags;  // Without a shebang a script declares nothing, and is checked as it goes.
  std::string_view code;
};
Result<ScriptSource> parse_script(std::string_view text);

struct LibrarySource {
  std::string name;
  std::string_view code;
};
Result<LibrarySource> parse_library(std::string_view text);

// For libraries and functions.
Status check_name(std::string_view name);

}  // namespace redoubt::server::lua
