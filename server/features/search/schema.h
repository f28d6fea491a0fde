// What FT.CREATE declares.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "server/data/vector/graph.h"
#include "server/engine/args.h"

namespace redoubt::server::search {

constexpr std::int64_t kWidestSearch = 1'000'000;

enum class FieldType : std::uint8_t { kText, kTag, kNumeric, kVector };
enum class Metric : std::uint8_t { kL2, kInnerProduct, kCosine };

struct VectorOptions {
  bool hnsw = false;
  bool doubles = false;
  Metric metric = Metric::kL2;
  std::size_t dimensions = 0;
  std::size_t links = 16;
  std::size_t build_breadth = 200;
  std::size_t search_breadth = 100;

  VectorGraph::Shape shape() const;
  // From a hash's or a query's bytes to the graph's. The error has no code.
  Result<std::string> encode(std::string_view blob) const;
};

struct SchemaField {
  std::string identifier;  // In the hash.
  std::string name;        // In queries.
  FieldType type = FieldType::kText;
  char separator = ',';
  bool case_sensitive = false;
  VectorOptions vector;

  std::string tag_of(std::string_view text) const;  // Trimmed, and in lower case unless case matters.
};

struct Schema {
  std::vector<std::string> words;  // The command's arguments, which are how it is stored.
  std::string name;
  std::vector<std::string> prefixes;
  std::vector<SchemaField> fields;

  static Result<Schema> parse(Argv arguments);
  bool covers(std::string_view key) const;
  std::optional<std::size_t> find(std::string_view field_name) const;
};

std::string_view name_of(FieldType type);
std::string_view name_of(Metric metric);

}  // namespace redoubt::server::search
