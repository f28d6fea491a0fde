// FT.SEARCH's query language: a condition on tags, numbers and distances, then perhaps a KNN clause.
#pragma once

#include "server/features/search/schema.h"

namespace redoubt::server::search {

struct Probe {
  std::size_t field = 0;
  std::string vector;
  std::string score_name;  // Empty if the distance is not to be returned.
};

struct Condition {
  enum class Kind : std::uint8_t { kAll, kAnd, kOr, kNot, kTags, kRange, kNear };
  Kind kind = Kind::kAll;
  std::vector<Condition> parts;
  std::size_t field = 0;
  std::vector<std::string> tags;
  std::vector<std::string> tag_prefixes;
  double least = 0;  // Both bounds are inclusive. For kNear, `most` is the radius.
  double most = 0;
  std::size_t probe = 0;
};

struct Query {
  struct Nearest {
    std::size_t count;
    std::size_t breadth;
  };
  Condition condition;
  std::optional<Nearest> nearest;  // Its probe is the last.
  std::vector<Probe> probes;
};

// `parameters` are names and values by turns. Errors give the offset in the text.
Result<Query> parse_query(std::string_view text, const Schema& schema, Argv parameters);

}  // namespace redoubt::server::search
