#include "server/features/types/vector_set/vector_commands.h"

#include <algorithm>
#include <cstring>

#include "server/features/types/vector_set/attribute_filter.h"
#include "server/features/types/vector_set/codec.h"
#include "server/features/types/vector_set/vector_set.h"

namespace redoubt::server {
namespace {

constexpr std::int64_t kWidestSearch = 1'000'000;
constexpr std::size_t kFilterPatiencePerResult = 100;
constexpr std::string_view kBadVector = "invalid vector specification";

Result<std::vector<float>> read_values(Args& args) {
  if (args.accept("fp32", 1)) {
    const std::string_view blob = args.next();
    if (blob.empty() || blob.size() % sizeof(float) != 0 || blob.size() > kMostDimensions * sizeof(float)) {
      return error("ERR {}", kBadVector);
    }
    std::vector<float> values(blob.size() / sizeof(float));
    std::memcpy(values.data(), blob.data(), blob.size());
    return values;
  }
  if (!args.accept("values", 1)) return error("ERR {}", kBadVector);
  std::vector<float> values(
      TRY(args.integer_in(1, static_cast<std::int64_t>(std::min(args.remaining() - 1, kMostDimensions)), kBadVector)));
  for (float& value : values) value = static_cast<float>(TRY(args.number(kBadVector)));
  return values;
}

struct AddOptions {
  Quantisation quantisation = Quantisation::kInt8;
  std::optional<std::uint32_t> links;
  std::size_t breadth = 200;
  std::optional<std::string_view> attributes;
};

Result<AddOptions> read_add_options(Args& args) {
  AddOptions options;
  while (!args.done()) {
    if (args.accept("noquant")) {
      options.quantisation = Quantisation::kNone;
    } else if (args.accept("q8")) {
      options.quantisation = Quantisation::kInt8;
    } else if (args.accept("bin")) {
      options.quantisation = Quantisation::kBinary;
    } else if (args.accept("ef", 1)) {
      options.breadth = TRY(args.integer_in(1, kWidestSearch, "invalid EF"));
    } else if (args.accept("m", 1)) {
      options.links = TRY(args.integer_in(4, VectorGraph::kMostLinks, "invalid M"));
    } else if (args.accept("setattr", 1)) {
      options.attributes = args.next();
    } else if (!args.accept("cas")) {  // It lets Redis use a thread, and changes no outcome.
      return Error{"ERR invalid option after element"};
    }
  }
  return options;
}

Result<VectorFormat> format_for(const VectorSet* set, std::size_t given, std::uint32_t reduced,
                                const AddOptions& options) {
  if (set == nullptr) {
    VectorFormat format{.dimensions = static_cast<std::uint32_t>(given), .quantisation = options.quantisation};
    if (reduced != 0) format.projected_from = std::exchange(format.dimensions, reduced);
    format.links = options.links.value_or(format.links);
    TRY(format.check());
    return format;
  }
  const VectorFormat& format = set->format();
  if (options.quantisation != format.quantisation) {
    return Error{"ERR asked quantization mismatch with existing vector set"};
  }
  if (options.links.value_or(format.links) != format.links) {
    return Error{"ERR asked M value mismatch with existing vector set"};
  }
  if (reduced != 0 && format.projected_from == 0) {
    return Error{"ERR cannot add projection to existing set without projection"};
  }
  if (reduced != 0 && reduced != format.dimensions) {
    return error("ERR Vector dimension mismatch - got {} but set has {}", reduced, format.dimensions);
  }
  return format;
}

struct SimilarOptions {
  bool scores = false;
  bool attributes = false;
  bool exact = false;
  std::size_t count = 10;
  std::size_t breadth = 100;
  std::size_t patience = 0;
  double epsilon = 1;
  std::optional<AttributeFilter> filter;
};

Result<SimilarOptions> read_similar_options(Args& args) {
  SimilarOptions options;
  while (!args.done()) {
    if (args.accept("withscores")) {
      options.scores = true;
    } else if (args.accept("withattribs")) {
      options.attributes = true;
    } else if (args.accept("truth")) {
      options.exact = true;
    } else if (args.accept("count", 1)) {
      options.count = std::min<std::int64_t>(TRY(args.integer_in(1, INT64_MAX, "invalid COUNT")), UINT32_MAX);
    } else if (args.accept("ef", 1)) {
      options.breadth = TRY(args.integer_in(1, kWidestSearch, "invalid EF"));
    } else if (args.accept("filter-ef", 1)) {
      options.patience = TRY(args.integer_in(1, INT64_MAX, "invalid FILTER-EF"));
    } else if (args.accept("epsilon", 1)) {
      options.epsilon = TRY(args.number("invalid EPSILON"));
      if (options.epsilon <= 0) return Error{"ERR invalid EPSILON"};
    } else if (args.accept("filter", 1)) {
      options.filter = TRY(AttributeFilter::compile(args.next()));
    } else if (!args.accept("nothread")) {
      return Error{"ERR syntax error in VSIM command"};
    }
  }
  return options;
}

Result<std::string> read_query(Args& args, const VectorSet& set) {
  if (!args.accept("ele", 1)) return TRY(set.format().encode(TRY(read_values(args)))).bytes;
  const auto id = set.find(args.next());
  if (!id) return Error{"ERR element not found in set"};
  return std::string(set.graph().vector(*id));
}

std::vector<Neighbour> search(const VectorSet& set, const std::string& query, const SimilarOptions& options) {
  const auto matches = [&](VectorId id) { return !options.filter || options.filter->matches(set.attributes(id)); };
  const VectorGraph::Filter filter = matches;
  VectorGraph::Search wanted{.count = options.count, .breadth = options.breadth};
  if (options.filter) {
    wanted.filter = &filter;
    wanted.patience = options.patience != 0 ? options.patience : options.count * kFilterPatiencePerResult;
  }
  return options.exact ? set.graph().nearest_exactly(query.data(), wanted.count, wanted.filter)
                       : set.graph().nearest(query.data(), wanted);
}

}  // namespace

Status vadd(Call& call) {
  Args& args = call.args;
  const Key key = args.key();
  std::optional<FormattedVector> given;
  std::vector<float> values;
  std::uint32_t reduced = 0;
  if (args.accept("stored", 1)) {
    given = TRY(read_stored_vector(args.next()));
  } else {
    if (args.accept("reduce", 1)) reduced = TRY(args.integer_in(1, kMostDimensions, kBadVector));
    values = TRY(read_values(args));
  }
  if (args.done()) return wrong_arity("VADD");
  const std::string_view name = args.next();
  const AddOptions options = TRY(read_add_options(args));
  VectorSet* set = TRY(call.db.object<VectorSet>(key));
  if (!given) {
    const VectorFormat format = TRY(format_for(set, values.size(), reduced, options));
    given = FormattedVector{format, TRY(format.encode(std::move(values)))};
  }
  if (set == nullptr) {
    set = static_cast<VectorSet*>(call.db.put_object(key, std::make_unique<VectorSet>(given->format))->object());
  } else if (set->format() != given->format) {
    return Error{"ERR the stored vector is of another format than the set"};
  }
  call.reply.boolean(!set->find(name));
  const VectorId id = set->put(name, given->vector, options.breadth);
  if (options.attributes) set->set_attributes(id, *options.attributes);
  call.db.modified(key);
  return {};
}

Status vsim(Call& call) {
  resp::Writer& reply = call.reply;
  const VectorSet* set = TRY(call.db.object<VectorSet>(call.args.key()));
  if (set == nullptr) {
    reply.array(0);
    return {};
  }
  const std::string query = TRY(read_query(call.args, *set));
  const SimilarOptions options = TRY(read_similar_options(call.args));
  std::vector<Neighbour> found = search(*set, query, options);
  std::erase_if(found, [&](Neighbour each) { return set->format().similarity(each.distance) < 1 - options.epsilon; });

  const std::size_t details = std::size_t{options.scores} + std::size_t{options.attributes};
  reply.resp3() && details > 0 ? reply.map(found.size()) : reply.array(found.size() * (1 + details));
  for (const Neighbour each : found) {
    reply.bulk(set->name(each.id));
    if (reply.resp3() && details == 2) reply.array(2);
    if (options.scores) reply.number(set->format().similarity(each.distance));
    if (options.attributes) set->attributes(each.id).empty() ? reply.null() : reply.bulk(set->attributes(each.id));
  }
  return {};
}

}  // namespace redoubt::server
