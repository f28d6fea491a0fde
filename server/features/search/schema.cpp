#include "server/features/search/schema.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <limits>

namespace redoubt::server::search {
namespace {

constexpr std::size_t kMostFields = 1024;
constexpr std::array<std::string_view, 4> kTypeNames = {"TEXT", "TAG", "NUMERIC", "VECTOR"};
constexpr std::array<std::string_view, 3> kMetricNames = {"L2", "IP", "COSINE"};

Result<std::size_t> read_choice(Args& args, std::string_view what, std::span<const std::string_view> choices) {
  std::string listed;
  for (std::size_t i = 0; i < choices.size(); ++i) {
    if (args.accept(choices[i])) return i;
    listed.append(i == 0 ? "" : ", ").append(choices[i]);
  }
  return error("ERR {} must be one of {}, not {}", what, listed, quote(args.done() ? "" : args.peek()));
}

Result<std::size_t> read_size(Args& args, std::string_view what, std::int64_t least, std::int64_t most) {
  return TRY(args.integer_in(least, most, fmt::format("{} must be from {} to {}", what, least, most)));
}

Result<VectorOptions> read_vector(Args& all) {
  VectorOptions options;
  options.hnsw = TRY(read_choice(all, "a vector's algorithm", std::array<std::string_view, 2>{"FLAT", "HNSW"})) == 1;
  const std::size_t count = TRY(all.count("a vector's algorithm must be followed by a count of arguments"));
  if (count > all.remaining()) return error("ERR a vector field has fewer than the {} arguments it counts", count);
  bool typed = false;
  bool measured = false;
  for (Args args(all.take(count), 0); !args.done();) {
    if (args.accept("type")) {
      options.element = static_cast<ElementType>(TRY(read_choice(args, "TYPE", kElementTypeNames)));
      typed = true;
    } else if (args.accept("distance_metric")) {
      options.metric = static_cast<Metric>(TRY(read_choice(args, "DISTANCE_METRIC", kMetricNames)));
      measured = true;
    } else if (args.accept("dim")) {
      options.dimensions = TRY(read_size(args, "DIM", 1, kMostDimensions));
    } else if (options.hnsw && args.accept("m")) {
      options.links = TRY(read_size(args, "M", 2, VectorGraph::kMostLinks));
    } else if (options.hnsw && args.accept("ef_construction")) {
      options.build_breadth = TRY(read_size(args, "EF_CONSTRUCTION", 1, kWidestSearch));
    } else if (options.hnsw && args.accept("ef_runtime")) {
      options.search_breadth = TRY(read_size(args, "EF_RUNTIME", 1, kWidestSearch));
    } else if (args.accept("initial_cap") || args.accept("block_size") || args.accept("epsilon")) {
      TRY(args.number());  // Hints: memory grows as needed, and range queries are exact.
    } else {
      return error("ERR unknown vector argument {}", quote(args.peek()));
    }
  }
  if (!typed || !measured || options.dimensions == 0)
    return Error{"ERR a vector field needs TYPE, DIM and DISTANCE_METRIC"};
  return options;
}

Result<SchemaField> read_field(Args& args) {
  SchemaField field{.identifier = std::string(args.next())};
  field.name = args.accept("as", 1) ? args.next() : field.identifier;
  field.type = static_cast<FieldType>(TRY(read_choice(args, "the type of field " + quote(field.name), kTypeNames)));
  if (field.type == FieldType::kVector) {
    field.vector = TRY(read_vector(args));
    return field;
  }
  const bool tag = field.type == FieldType::kTag;
  const bool text = field.type == FieldType::kText;
  for (;;) {
    if (tag && args.accept("separator", 1)) {
      if (args.peek().size() != 1) return Error{"ERR SEPARATOR must be one character"};
      field.separator = args.next()[0];
    } else if (tag && args.accept("casesensitive")) {
      field.case_sensitive = true;
    } else if (text && args.accept("weight", 1)) {
      field.weight = TRY(args.number());
    } else if (text && args.accept("nostem")) {
      field.no_stem = true;
    } else if (args.accept("sortable")) {
      field.sortable = true;
    } else if (args.accept("unf")) {
      field.sorts_by_case = true;
    } else {
      return field;
    }
  }
}

Status read_options(Args& args, Schema& schema) {
  const auto counted = [&]() -> Result<Argv> {
    return args.take(TRY(read_size(args, "a count", 0, static_cast<std::int64_t>(args.remaining()) - 1)));
  };
  while (!args.accept("schema", 1)) {
    if (args.done()) return Error{"ERR FT.CREATE needs SCHEMA and at least one field"};
    if (args.accept("on", 1)) {
      if (!args.accept("hash")) return Error{"ERR only ON HASH is supported"};
    } else if (args.accept("prefix", 1)) {
      for (const std::string_view prefix : TRY(counted())) schema.prefixes.emplace_back(prefix);
    } else if (args.accept("stopwords", 1)) {
      StopWords& words = schema.own_stop_words.emplace();
      for (const std::string_view word : TRY(counted())) words.insert(to_lower(word));
    } else if (args.accept("score", 1)) {
      schema.score = TRY(args.number());
    } else {
      return error("ERR FT.CREATE does not support {} here", quote(args.peek()));
    }
  }
  return {};
}

template <typename T>
std::string store_as(const std::vector<double>& values, double divisor, std::size_t size) {
  std::string bytes(size, '\0');
  for (std::size_t i = 0; i < values.size(); ++i) {
    const auto value = static_cast<T>(values[i] / divisor);
    std::memcpy(bytes.data() + i * sizeof value, &value, sizeof value);
  }
  return bytes;
}

}  // namespace

std::string_view name_of(FieldType type) { return kTypeNames.at(static_cast<std::size_t>(type)); }
std::string_view name_of(Metric metric) { return kMetricNames.at(static_cast<std::size_t>(metric)); }
std::string_view name_of(ElementType type) { return kElementTypeNames.at(static_cast<std::size_t>(type)); }

VectorGraph::Shape VectorOptions::shape() const {
  const bool doubles = element == ElementType::kFloat64;
  const Kernel l2 = doubles ? Kernel::kDoubleL2 : Kernel::kFloatL2;
  const Kernel dot = doubles ? Kernel::kDoubleDot : Kernel::kFloatDot;
  return {metric == Metric::kL2 ? l2 : dot, padded(dimensions * (doubles ? sizeof(double) : sizeof(float))),
          hnsw ? links : 0};
}

Result<std::string> VectorOptions::encode(std::string_view blob) const {
  const std::size_t expected = dimensions * width_of(element);
  if (blob.size() != expected) return error("the vector has {} bytes, but {} are expected", blob.size(), expected);
  const std::vector<double> values = read_elements(element, blob);
  double squares = 0;
  for (const double value : values) squares += value * value;
  // Below this, no distance between two vectors overflows.
  if (std::isnan(squares) || squares > std::numeric_limits<float>::max() / 8) {
    return Error{"the vector holds NaN, or a value too large to measure"};
  }
  const double divisor = metric == Metric::kCosine && squares > 0 ? std::sqrt(squares) : 1;
  return (element == ElementType::kFloat64 ? store_as<double> : store_as<float>)(values, divisor, shape().bytes);
}

std::string SchemaField::tag_of(std::string_view text) const {
  constexpr std::string_view kSpace = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(kSpace), text.size()));
  text = text.substr(0, text.find_last_not_of(kSpace) + 1);
  return case_sensitive ? std::string(text) : to_lower(text);
}

Result<Schema> Schema::parse(Argv arguments) {
  Args args(arguments, 0);
  Schema schema{.words = {arguments.begin(), arguments.end()}};
  schema.name = TRY(args.text());
  TRY(read_options(args, schema));
  if (schema.prefixes.empty()) schema.prefixes.emplace_back();
  while (!args.done()) {
    SchemaField field = TRY(read_field(args));
    if (schema.find(field.name)) return error("Duplicate field in schema - {}", field.name);
    if (schema.fields.size() == kMostFields) return error("ERR an index has at most {} fields", kMostFields);
    schema.fields.push_back(std::move(field));
  }
  return schema;
}

bool Schema::covers(std::string_view key) const {
  return std::ranges::any_of(prefixes, [&](const std::string& prefix) { return key.starts_with(prefix); });
}

std::optional<std::size_t> Schema::find(std::string_view field_name) const {
  const auto found = std::ranges::find(fields, field_name, &SchemaField::name);
  return found == fields.end() ? std::nullopt : std::optional<std::size_t>(found - fields.begin());
}

}  // namespace redoubt::server::search
