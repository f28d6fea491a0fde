#include "server/features/inspect/syntax.h"

#include <algorithm>
#include <utility>

#include "common/base/text.h"

namespace redoubt::server {
namespace {

using Kind = Argument::Kind;

Argument read_choices(std::string_view& rest);

Argument joined(std::vector<Argument> parts, Kind kind) {
  if (parts.size() == 1) return std::move(parts.front());
  if (kind == Kind::kBlock && parts.size() == 2 && parts[0].kind == Kind::kToken && !parts[0].optional &&
      parts[1].token.empty() && !parts[1].optional) {
    parts[1].token = parts[0].token;
    return std::move(parts[1]);
  }
  return {.kind = kind, .name = parts.empty() ? "" : parts.front().name, .parts = std::move(parts)};
}

std::vector<Argument> read_sequence(std::string_view& rest) {
  std::vector<Argument> parts;
  while (true) {
    rest.remove_prefix(std::min(rest.size(), rest.find_first_not_of(' ')));
    if (rest.empty() || std::string_view("|]>").find(rest.front()) != std::string_view::npos) return parts;
    if (rest.front() == '[' || rest.front() == '<') {
      const bool optional = rest.front() == '[';
      rest.remove_prefix(1);
      parts.push_back(read_choices(rest));
      parts.back().optional |= optional;
      rest.remove_prefix(rest.empty() ? 0 : 1);
      continue;
    }
    const std::string_view word = rest.substr(0, rest.find_first_of(" |]>"));
    rest.remove_prefix(word.size());
    if (word == "..." && !parts.empty()) {
      Argument repeated = joined(std::exchange(parts, {}), Kind::kBlock);
      repeated.multiple = true;
      parts.push_back(std::move(repeated));
    } else if (to_upper(word) == word) {
      parts.push_back({.kind = Kind::kToken, .name = to_lower(word), .token = std::string(word)});
    } else {
      parts.push_back({.kind = Kind::kValue, .name = std::string(word)});
    }
  }
}

Argument read_choices(std::string_view& rest) {
  std::vector<Argument> choices;
  choices.push_back(joined(read_sequence(rest), Kind::kBlock));
  while (rest.starts_with('|')) {
    rest.remove_prefix(1);
    choices.push_back(joined(read_sequence(rest), Kind::kBlock));
  }
  return joined(std::move(choices), Kind::kOneOf);
}

}  // namespace

std::vector<Argument> parse_syntax(std::string_view syntax) {
  if (syntax.empty()) return {};
  Argument whole = read_choices(syntax);
  if (whole.kind == Kind::kBlock && !whole.optional && !whole.multiple && whole.token.empty())
    return std::move(whole.parts);
  return {whole};
}

}  // namespace redoubt::server
