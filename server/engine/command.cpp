#include "server/engine/command.h"

#include <algorithm>

#include "common/base/text.h"

namespace redoubt::server {
namespace {

bool reveals_value(std::string_view option) {
  return equals_ignore_case(option, "get") || equals_ignore_case(option.substr(0, 2), "if");
}

bool only_gets_fields(Argv steps) {
  while (!steps.empty()) {
    const std::size_t words = equals_ignore_case(steps[0], "get")        ? 3
                              : equals_ignore_case(steps[0], "overflow") ? 2
                                                                         : 0;
    if (words == 0 || words > steps.size()) return false;
    steps = steps.subspan(words);
  }
  return true;
}

}  // namespace

void visit_counted_keys(Argv argv, std::size_t count_position, std::size_t step, PositionVisitor visit) {
  const std::int64_t count = parse_integer(argv[count_position]).value_or(0);
  if (count < 1 || static_cast<std::size_t>(count) > (argv.size() - count_position - 1) / step) return;
  for (std::int64_t i = 0; i < count; ++i) visit(count_position + 1 + i * step);
}

void Command::for_each_key(Argv argv, FunctionRef<void(const KeyUse&)> visit) const {
  const std::string_view letters = !access.empty() ? access : has(Flag::kWrite) ? "w" : "r";
  std::size_t seen = 0;
  const auto visit_position = [&](std::size_t position) {
    char letter = letters[std::min(seen++, letters.size() - 1)];
    // The options follow the arguments that the arity demands.
    if (letter == 'c')
      letter = std::ranges::any_of(argv.subspan(std::min<std::size_t>(-arity, argv.size())), reveals_value) ? 'b' : 'w';
    if (letter == 'f') letter = only_gets_fields(argv.subspan(2)) ? 'r' : 'b';
    visit({.name = argv[position], .reads = letter == 'r' || letter == 'b', .writes = letter == 'w' || letter == 'b'});
  };
  if (keys.first > 0) {
    const auto count = static_cast<int>(argv.size());
    const int last = keys.last < 0 ? count + keys.last : std::min(keys.last, count - 1);
    for (int position = keys.first; position <= last; position += keys.step) visit_position(position);
  }
  if (more_keys != nullptr) more_keys(argv, visit_position);
}

}  // namespace redoubt::server
