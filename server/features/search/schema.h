// What FT.CREATE declares.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "server/data/vector/graph.h"
#include "server/engine/args.h"
#include "server/features/search/element_type.h"
#include "server/features/search/words.h"

namespace redoubt::server::search {

constexpr std::int64_t kWidestSearch = 1'000'000;

enum class FieldType : std::uint8_t { kText, kTag, kNumeric, kVector };
enum class Metric : std::uint8_t { kL2, kInnerProduct, kCosine };

struct VectorOptions {
  bool hnsw = false;
  ElementType element = ElementType::kFloat32;  // The graph holds the narrower types as floats.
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
  bool sorts_by_case = false;  // UNF.
  // These three are only reported: any field can be sorted by, and nothing is stemmed or ranked.
  bool sortable = false;
  bool no_stem = false;
  double weight = 1;
  VectorOptions vector;

  std::string tag_of(std::string_view text) const;  // Trimmed, and in lower case unless case matters.
};

struct Schema {
  std::vector<std::string> words;  // The command's arguments, which are how it is stored.
  std::string name;
  std::vector<std::string> prefixes;
  std::vector<SchemaField> fields;
  std::optional<StopWords> own_stop_words;
  double score = 1;  // Only reported.

  static Result<Schema> parse(Argv arguments);
  const StopWords& stop_words() const { return own_stop_words ? *own_stop_words : default_stop_words(); }
  bool covers(std::string_view key) const;
  std::optional<std::size_t> find(std::string_view field_name) const;
};

std::string_view name_of(FieldType type);
std::string_view name_of(Metric metric);
std::string_view name_of(ElementType type);

}  // namespace redoubt::server::search
