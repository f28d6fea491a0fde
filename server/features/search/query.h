// FT.SEARCH's query language: a condition on words, tags, numbers and distances, then perhaps a KNN clause.
#pragma once

#include <memory>

#include "server/features/search/schema.h"

namespace redoubt::server::search {

struct Probe {
  std::size_t field = 0;
  std::string vector;
  std::string score_name;  // Empty if the distance is not to be returned.
};

struct Condition {
  enum class Kind : std::uint8_t { kAll, kStopWords, kAnd, kOr, kNot, kWords, kTags, kRange, kNear };
  Kind kind = Kind::kAll;
  std::vector<Condition> parts;
  std::size_t field = 0;
  std::string words;                                            // For has_words().
  std::shared_ptr<const std::vector<std::size_t>> text_fields;  // Any of them may have the words.
  std::vector<std::string> tags;
  std::vector<std::string> tag_prefixes;
  double least = 0;  // Both bounds are inclusive. For kNear, `most` is the radius.
  double most = 0;
  std::size_t probe = 0;
};

struct Query {
  struct Nearest {
    enum class Policy : std::uint8_t { kEither, kGraph, kScan };
    std::size_t count;
    std::size_t breadth;
    Policy policy = Policy::kEither;
  };
  Condition condition;
  std::optional<Nearest> nearest;  // Its probe is the last.
  std::vector<Probe> probes;
};

// With no DIALECT, as older clients send it, `@field:` reaches the words that follow and single quotes only group
// words.
enum class Dialect : std::uint8_t { kUnstated, kSecond };

// `parameters` are names and values by turns. Errors give the offset in the text.
Result<Query> parse_query(std::string_view text, const Schema& schema, Argv parameters, Dialect dialect);

}  // namespace redoubt::server::search
