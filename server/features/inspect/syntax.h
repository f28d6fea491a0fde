// Reads a command's syntax line into the tree that COMMAND DOCS serves, from which redis-cli makes its hints.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace redoubt::server {

struct Argument {
  enum class Kind { kValue, kToken, kOneOf, kBlock };

  Kind kind = Kind::kBlock;
  std::string name;
  std::string token;  // The keyword in front of it, or the whole of a kToken.
  bool optional = false;
  bool multiple = false;
  std::vector<Argument> parts;
};

// Upper-case words are keywords, `[ ]` is optional, `< >` groups, `|` separates choices and `...` repeats.
std::vector<Argument> parse_syntax(std::string_view syntax);

}  // namespace redoubt::server
