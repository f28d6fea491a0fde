#include "server/features/inspect/redaction.h"

#include <algorithm>

#include "common/base/text.h"

namespace redoubt::server {

std::vector<std::string_view> Redaction::apply(const Command& command, Argv argv) const {
  std::vector<std::string_view> words(argv.begin(), argv.end());
  const auto hide = [&](std::size_t first, std::size_t count) {
    if (first < words.size()) std::fill_n(&words[first], std::min(count, words.size() - first), "(redacted)");
  };
  const std::string_view name = command.name;
  if (name == "auth" || command.has(Flag::kHidden)) hide(1, words.size());
  if (name == "ping" && is_secret_note_(argv.back())) hide(1, 1);
  if (name == "acl|setuser" || name == "acl|getuser" || name == "acl|deluser") hide(2, words.size());
  for (std::size_t i = 2; i < argv.size() && (name == "hello" || name == "migrate"); ++i) {
    if (equals_ignore_case(argv[i], "auth")) hide(i + 1, name == "hello" ? 2 : 1);
    if (equals_ignore_case(argv[i], "auth2")) hide(i + 1, 2);
  }
  for (std::size_t i = 2; i < argv.size() && name == "config|set"; i += 2) {
    if (const config::Setting* setting = settings_.find(argv[i]); setting != nullptr && setting->secret) hide(i + 1, 1);
  }
  return words;
}

}  // namespace redoubt::server
