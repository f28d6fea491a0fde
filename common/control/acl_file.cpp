#include "common/control/acl_file.h"

#include <set>

#include "common/base/split.h"
#include "common/base/text.h"
#include "common/config/statement.h"

namespace redoubt::control {

std::vector<std::string> acl_words(std::string_view line) {
  std::vector<std::string> words;
  for (const std::string_view word : split(trim(line), ' ')) {
    if (!word.empty()) words.emplace_back(word);
  }
  return words;
}

Status read_acl_file(std::string_view text, std::string_view source,
                     FunctionRef<Status(std::span<const std::string> words)> declare) {
  std::set<std::string> names;
  int number = 0;
  for (const std::string_view line : config::split_lines(text)) {
    const std::vector<std::string> words = acl_words(line);
    ++number;
    if (words.empty() || words.front().starts_with('#')) continue;
    if (!equals_ignore_case(words.front(), "user"))
      return error("{}:{} should start with user keyword", source, number);
    if (words.size() == 1) return error("{}:{}: a user needs a name", source, number);
    if (const Status declared = declare(std::span(words).subspan(1)); !declared)
      return error("{}:{}: {}", source, number, declared.error().message);
    if (!names.insert(words[1]).second) return error("{}:{}: Duplicate user '{}' found", source, number, words[1]);
  }
  return {};
}

}  // namespace redoubt::control
