#include "server/features/types/vector_set/commands.h"

#include <set>

#include "server/engine/registry.h"
#include "server/features/types/collection/replies.h"
#include "server/features/types/vector_set/codec.h"
#include "server/features/types/vector_set/vector_commands.h"
#include "server/features/types/vector_set/vector_set.h"

namespace redoubt::server {
namespace {

// What "key element" names.
struct Target {
  Key key;
  VectorSet* set;  // Null unless both exist.
  VectorId id;
};

Result<Target> read_target(Call& call) {
  const Key key = call.args.key();
  VectorSet* set = TRY(call.db.object<VectorSet>(key));
  const std::string_view name = call.args.next();
  const auto id = set != nullptr ? set->find(name) : std::nullopt;
  return Target{key, id ? set : nullptr, id.value_or(0)};
}

Result<VectorSet*> read_set(Call& call) { return call.db.object<VectorSet>(call.args.key()); }

Status vrem(Call& call) {
  const auto [key, set, id] = TRY(read_target(call));
  call.reply.boolean(set != nullptr);
  if (set == nullptr) return {};
  set->erase(id);
  if (set->size() == 0) call.db.erase_emptied(key);
  call.db.modified(key);
  return {};
}

Status vcard(Call& call) {
  const VectorSet* set = TRY(read_set(call));
  call.reply.integer(set != nullptr ? std::ssize(*set) : 0);
  return {};
}

Status vdim(Call& call) {
  const VectorSet* set = TRY(read_set(call));
  if (set == nullptr) return Error{"ERR key does not exist"};
  call.reply.integer(set->format().dimensions);
  return {};
}

Status vemb(Call& call) {
  const auto [key, set, id] = TRY(read_target(call));
  const bool raw = call.args.accept("raw");
  if (!call.args.done()) return Error{"ERR invalid option"};
  if (set == nullptr) return reply_null(call);
  const VectorFormat& format = set->format();
  const std::string_view stored = set->graph().vector(id);
  if (!raw) {
    call.reply.array(format.dimensions);
    for (const float value : format.decode(stored, set->length(id))) call.reply.number(value);
    return {};
  }
  const bool has_range = format.quantisation == Quantisation::kInt8;
  call.reply.array(has_range ? 4 : 3);
  call.reply.simple(format.quantisation_name());
  call.reply.bulk(format.unpadded(stored));
  call.reply.number(set->length(id));
  if (has_range) call.reply.number(format.range(stored));
  return {};
}

Status vinfo(Call& call) {
  const VectorSet* set = TRY(read_set(call));
  if (set == nullptr) {
    call.reply.null_array();
    return {};
  }
  const VectorFormat& format = set->format();
  const std::pair<std::string_view, std::size_t> figures[] = {{"hnsw-m", format.links},
                                                              {"vector-dim", format.dimensions},
                                                              {"projection-input-dim", format.projected_from},
                                                              {"size", set->size()},
                                                              {"max-level", set->graph().levels() - 1},
                                                              {"attributes-count", set->count_with_attributes()}};
  call.reply.map(1 + std::size(figures));
  call.reply.simple("quant-type");
  call.reply.simple(format.quantisation_name());
  for (const auto& [name, value] : figures) {
    call.reply.simple(name);
    call.reply.integer(static_cast<std::int64_t>(value));
  }
  return {};
}

Status vismember(Call& call) {
  call.reply.boolean(TRY(read_target(call)).set != nullptr);
  return {};
}

Status vsetattr(Call& call) {
  const auto [key, set, id] = TRY(read_target(call));
  call.reply.boolean(set != nullptr);
  if (set == nullptr) return {};
  set->set_attributes(id, call.args.next());
  call.db.modified(key);
  return {};
}

Status vgetattr(Call& call) {
  const auto [key, set, id] = TRY(read_target(call));
  if (set == nullptr || set->attributes(id).empty()) return reply_null(call);
  call.reply.bulk(set->attributes(id));
  return {};
}

Status vrandmember(Call& call) {
  Random& random = sampler();
  if (call.argv.size() > 3) return wrong_arity("VRANDMEMBER");
  const VectorSet* set = TRY(read_set(call));
  const auto draw = [&](std::size_t bound) { return static_cast<VectorId>(random.below(bound)); };
  if (call.args.done()) {
    set != nullptr ? call.reply.bulk(set->name(draw(set->size()))) : call.reply.null();
    return {};
  }
  const std::int64_t count = TRY(call.args.integer_in(-INT64_MAX, INT64_MAX, "COUNT value is not an integer"));
  if (set == nullptr) {
    call.reply.array(0);
  } else if (count < 0) {
    call.reply.array(-count);
    for (std::int64_t left = -count; left > 0; --left) {
      call.reply.bulk(set->name(draw(set->size())));
      TRY(call.check_reply_size());
    }
  } else {
    std::set<VectorId> chosen;  // Floyd's sampling.
    for (std::size_t last = set->size() - std::min<std::size_t>(count, set->size()); last < set->size(); ++last) {
      if (!chosen.insert(draw(last + 1)).second) chosen.insert(static_cast<VectorId>(last));
    }
    call.reply.array(chosen.size());
    for (const VectorId id : chosen) call.reply.bulk(set->name(id));
  }
  return {};
}

bool is_bound(std::string_view text) {
  return text == "-" || text == "+" || (text.size() > 1 && (text[0] == '[' || text[0] == '('));
}

Status vrange(Call& call) {
  if (call.argv.size() > 5) return wrong_arity("VRANGE");
  const Key key = call.args.key();
  const std::string_view start = call.args.next();
  const std::string_view end = call.args.next();
  const std::int64_t most = call.args.done() ? -1 : TRY(call.args.integer("invalid COUNT value"));
  if (!is_bound(start)) return Error{"ERR invalid start range format"};
  if (!is_bound(end)) return Error{"ERR invalid end range format"};
  if (start == "+" || end == "-") return Error{"ERR '-' can only be used as first argument, '+' only as second"};
  const VectorSet* set = TRY(call.db.object<VectorSet>(key));
  const auto mark = call.reply.mark();
  std::int64_t count = 0;
  if (set != nullptr) {
    const VectorSet::Names& names = set->names();
    auto at = start[0] == '(' ? names.upper_bound(start.substr(1)) : names.lower_bound(start.substr(1));
    for (; at != names.end() && count != most; ++at, ++count) {
      if (end != "+" && (end[0] == '(' ? at->first >= end.substr(1) : at->first > end.substr(1))) break;
      call.reply.bulk(at->first);
    }
  }
  call.reply.array_at(mark, count);
  return {};
}

Status vlinks(Call& call) {
  const auto [key, set, id] = TRY(read_target(call));
  const bool scores = call.args.accept("withscores");
  if (!call.args.done()) return wrong_arity("VLINKS");
  if (set == nullptr) return reply_null(call);
  const VectorGraph& graph = set->graph();
  call.reply.array(graph.levels_of(id));
  for (std::size_t level = graph.levels_of(id); level-- > 0;) {
    const auto links = graph.links(id, level);
    scores ? call.reply.map(links.size()) : call.reply.array(links.size());
    for (const VectorId to : links) {
      call.reply.bulk(set->name(to));
      if (scores) call.reply.number(set->format().similarity(graph.distance(graph.vector(id).data(), to)));
    }
  }
  return {};
}

constexpr Flag kQuickRead = Flag::kReadOnly | Flag::kFast;

constexpr Command kCommands[] = {
    {.name = "vadd",
     .arity = at_least(5),
     .flags = Flag::kWrite | Flag::kDenyOom,
     .keys = kOneKey,
     .handler = vadd,
     .syntax = "key [REDUCE dim] <FP32 blob | VALUES count value [value ...]> element [CAS] [NOQUANT | Q8 | BIN] "
               "[EF factor] [SETATTR attributes] [M links]",
     .summary = "Adds an element to a vector set, or replaces its vector."},
    {.name = "vsim",
     .arity = at_least(4),
     .flags = Flag::kReadOnly,
     .keys = kOneKey,
     .handler = vsim,
     .syntax = "key <ELE element | FP32 blob | VALUES count value [value ...]> [WITHSCORES] [WITHATTRIBS] "
               "[COUNT count] [EPSILON delta] [EF factor] [FILTER expression] [FILTER-EF effort] [TRUTH] [NOTHREAD]",
     .summary = "Returns the elements most similar to a vector."},
    {.name = "vrem",
     .arity = exactly(3),
     .flags = Flag::kWrite,
     .keys = kOneKey,
     .handler = vrem,
     .syntax = "key element",
     .summary = "Removes an element from a vector set."},
    {.name = "vcard",
     .arity = exactly(2),
     .flags = kQuickRead,
     .keys = kOneKey,
     .handler = vcard,
     .syntax = "key",
     .summary = "Returns the number of elements in a vector set."},
    {.name = "vdim",
     .arity = exactly(2),
     .flags = kQuickRead,
     .keys = kOneKey,
     .handler = vdim,
     .syntax = "key",
     .summary = "Returns the dimension of a set's vectors."},
    {.name = "vemb",
     .arity = at_least(3),
     .flags = kQuickRead,
     .keys = kOneKey,
     .handler = vemb,
     .syntax = "key element [RAW]",
     .summary = "Returns an element's vector, as nearly as it was stored."},
    {.name = "vinfo",
     .arity = exactly(2),
     .flags = kQuickRead,
     .keys = kOneKey,
     .handler = vinfo,
     .syntax = "key",
     .summary = "Describes a vector set."},
    {.name = "vismember",
     .arity = exactly(3),
     .flags = Flag::kReadOnly,
     .keys = kOneKey,
     .handler = vismember,
     .syntax = "key element",
     .summary = "Tells whether a vector set has an element."},
    {.name = "vsetattr",
     .arity = exactly(4),
     .flags = Flag::kWrite | Flag::kFast,
     .keys = kOneKey,
     .handler = vsetattr,
     .syntax = "key element json",
     .summary = "Sets an element's attributes, or with an empty string removes them."},
    {.name = "vgetattr",
     .arity = exactly(3),
     .flags = kQuickRead,
     .keys = kOneKey,
     .handler = vgetattr,
     .syntax = "key element",
     .summary = "Returns an element's attributes."},
    {.name = "vrandmember",
     .arity = at_least(2),
     .flags = Flag::kReadOnly,
     .keys = kOneKey,
     .handler = vrandmember,
     .syntax = "key [count]",
     .summary = "Returns random elements of a vector set."},
    {.name = "vrange",
     .arity = at_least(4),
     .flags = Flag::kReadOnly,
     .keys = kOneKey,
     .handler = vrange,
     .syntax = "key start end [count]",
     .summary = "Returns the elements whose names lie in a range."},
    {.name = "vlinks",
     .arity = at_least(3),
     .flags = kQuickRead,
     .keys = kOneKey,
     .handler = vlinks,
     .syntax = "key element [WITHSCORES]",
     .summary = "Returns an element's neighbours on each level of the graph."},
};

}  // namespace

void add_vector_sets(Registry& registry) {
  registry.codecs.add(VectorSet::kType, vector_set_codec());
  registry.commands.add("vector-set", kCommands);
}

}  // namespace redoubt::server
