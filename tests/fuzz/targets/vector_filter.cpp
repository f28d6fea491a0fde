// VSIM's FILTER expression, then after a line feed an element's attributes. One match must not sway the next.
#include "server/features/types/vector_set/attribute_filter.h"
#include "tests/fuzz/target.h"

namespace redoubt::fuzz {

std::vector<std::string> seeds() {
  return {".year >= 1980 and .genre in [\"drama\", 'w\\'ar', 3, null]\n{\"year\": 1999, \"genre\": \"drama\"}",
          "not (.a + 2 ** .b * -1.5e3 % 7 / 2 - 1 < 0) || !true && .c != false\n{\"a\": \"4\", \"b\": 2, \"c\": [1]}"};
}

bool run(std::string_view input) {
  const std::string_view expression = input.substr(0, input.find('\n'));
  const auto filter = server::AttributeFilter::compile(expression);
  if (!filter) return false;
  const std::string_view attributes = input.substr(expression.size());
  const bool matched = filter->matches(attributes);
  filter->matches(R"({"year": 1, "genre": null, "a": true, "b": "text", "c": [[], {}]})");
  REDOUBT_CHECK(filter->matches(attributes) == matched);
  return true;
}

}  // namespace redoubt::fuzz
