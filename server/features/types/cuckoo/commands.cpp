#include <bit>

#include "server/engine/registry.h"
#include "server/features/memory/memory_guard.h"
#include "server/features/types/cuckoo/commands.h"
#include "server/features/types/cuckoo/cuckoo_filter.h"
#include "server/features/types/filter/support.h"

namespace redoubt::server::filter {
namespace {

using Shape = CuckooFilter::Shape;
constexpr Kind kCuckoo{ValueType::kCuckoo, "CF.LOADCHUNK", CuckooFilter::from_fields};

Status set_capacity(Shape& shape, std::string_view text) {
  const auto least = static_cast<std::int64_t>(2 * shape.bucket_size);
  const auto capacity = static_cast<std::uint64_t>(
      TRY(to_integer_in(text, least, kMostCapacity, "Capacity must be in the range [2 * BUCKETSIZE, 1073741824]")));
  shape.buckets = std::bit_ceil((capacity + shape.bucket_size - 1) / shape.bucket_size);
  return {};
}

Result<std::uint64_t> read_option(Args& args, std::string_view name, std::int64_t least, std::int64_t most) {
  return TRY(args.integer_in(least, most, fmt::format("{}: value must be in the range [{}, {}]", name, least, most)));
}

Status cf_reserve(Call& call) {
  Args& args = call.args;
  const Key key = args.key();
  const std::string_view capacity = args.next();
  Shape shape;
  while (!args.done()) {
    if (args.accept("bucketsize")) {
      shape.bucket_size = TRY(read_option(args, "BUCKETSIZE", 1, CuckooFilter::kMostBucketSize));
    } else if (args.accept("maxiterations")) {
      shape.max_iterations = TRY(read_option(args, "MAXITERATIONS", 1, CuckooFilter::kMostIterations));
    } else if (args.accept("expansion")) {
      const std::uint64_t expansion = TRY(read_option(args, "EXPANSION", 0, kMostExpansion));
      shape.expansion = expansion == 0 ? 0 : std::bit_ceil(expansion);
    } else {
      return syntax_error();
    }
  }
  TRY(set_capacity(shape, capacity));
  return reserve<CuckooFilter>(call, key, shape);
}

enum class Repeats : std::uint8_t { kAdded, kSkipped };

// Without a shape, the filter must exist.
Status add_items(Call& call, const Key& key, const std::optional<Shape>& shape, Repeats repeats,
                 FunctionRef<void(Added)> answer) {
  CuckooFilter* filter = TRY(find_complete<CuckooFilter>(call, key));
  if (filter == nullptr) {
    if (!shape) return not_found();
    filter = TRY(create<CuckooFilter>(call, key, *shape));
  }
  add_each(call, key, [&](std::string_view item) {
    const bool skipped = repeats == Repeats::kSkipped && filter->contains(item);
    const Added outcome = skipped ? Added::kAlready : filter->add(item, room_for_layer(call));
    answer(outcome);
    return outcome;
  });
  return {};
}

template <Repeats kRepeats>
Status cf_add(Call& call) {
  Added outcome{};
  TRY(add_items(call, call.args.key(), Shape(), kRepeats, [&](Added added) { outcome = added; }));
  if (outcome == Added::kFull) return error("ERR Filter is full");
  if (outcome == Added::kNoMemory) return no_memory();
  call.reply.boolean(outcome == Added::kYes);
  return {};
}

template <Repeats kRepeats>
Status cf_insert(Call& call) {
  Args& args = call.args;
  const Key key = args.key();
  Shape shape;
  bool may_create = true;
  while (!args.accept("items")) {
    if (args.accept("capacity")) {
      TRY(set_capacity(shape, TRY(args.text())));
    } else if (args.accept("nocreate")) {
      may_create = false;
    } else {
      return syntax_error();
    }
  }
  if (args.done()) return wrong_arity(call.command.name);
  call.reply.array(args.remaining());
  return add_items(call, key, may_create ? std::optional(shape) : std::nullopt, kRepeats, [&](Added outcome) {
    if (outcome == Added::kYes) {
      kRepeats == Repeats::kAdded ? call.reply.boolean(true) : call.reply.integer(1);
    } else {
      call.reply.integer(outcome == Added::kAlready ? 0 : -1);
    }
  });
}

Status cf_del(Call& call) {
  const Key key = call.args.key();
  CuckooFilter* filter = TRY(find_complete<CuckooFilter>(call, key));
  if (filter == nullptr) return not_found();
  const bool removed = filter->remove(call.args.next());
  if (removed) report_change(call, key);
  call.reply.boolean(removed);
  return {};
}

Status cf_count(Call& call) {
  const CuckooFilter* filter = TRY(find_complete<CuckooFilter>(call, call.args.key()));
  call.reply.integer(filter == nullptr ? 0 : static_cast<std::int64_t>(filter->count(call.args.next())));
  return {};
}

Status cf_info(Call& call) {
  const CuckooFilter* filter = TRY(find_complete<CuckooFilter>(call, call.args.key()));
  if (filter == nullptr) return not_found();
  const Shape& shape = filter->shape();
  const std::pair<std::string_view, std::uint64_t> figures[] = {{"Size", filter->memory_usage(0)},
                                                                {"Number of buckets", shape.buckets},
                                                                {"Number of filters", filter->layer_count()},
                                                                {"Number of items inserted", filter->items()},
                                                                {"Number of items deleted", filter->deletions()},
                                                                {"Bucket size", shape.bucket_size},
                                                                {"Expansion rate", shape.expansion},
                                                                {"Max iterations", shape.max_iterations}};
  call.reply.map(std::size(figures));
  for (const auto& [label, value] : figures) {
    call.reply.simple(label);
    call.reply.integer(static_cast<std::int64_t>(value));
  }
  return {};
}

Status cf_scandump(Call& call) { return scan_dump(call, kCuckoo); }
Status cf_loadchunk(Call& call) { return load_chunk(call, kCuckoo); }

constexpr auto kDeclare = command<Acl::kCuckoo>;
constexpr std::string_view kInsertSyntax = "key [CAPACITY capacity] [NOCREATE] ITEMS item [item ...]";
constexpr Command kCommands[] = {
    kDeclare("cf.reserve", at_least(3), kGrows | Flag::kFast, cf_reserve,
             "key capacity [BUCKETSIZE bucketsize] [MAXITERATIONS maxiterations] [EXPANSION expansion]",
             "Creates an empty cuckoo filter."),
    kDeclare("cf.add", exactly(3), kGrows, cf_add<Repeats::kAdded>, "key item", "Adds an item to a cuckoo filter."),
    kDeclare("cf.addnx", exactly(3), kGrows, cf_add<Repeats::kSkipped>, "key item",
             "Adds an item to a cuckoo filter, unless it seems to be there."),
    kDeclare("cf.insert", at_least(4), kGrows, cf_insert<Repeats::kAdded>, kInsertSyntax,
             "Adds items to a cuckoo filter."),
    kDeclare("cf.insertnx", at_least(4), kGrows, cf_insert<Repeats::kSkipped>, kInsertSyntax,
             "Adds the items that do not seem to be in a cuckoo filter."),
    kDeclare("cf.exists", exactly(3), kReads, exists<CuckooFilter>, "key item",
             "Tells whether an item may be in a cuckoo filter."),
    kDeclare("cf.mexists", at_least(3), kReads, exists_many<CuckooFilter>, "key item [item ...]",
             "Tells whether each item may be in a cuckoo filter."),
    kDeclare("cf.del", exactly(3), Flag::kWrite | Flag::kFast, cf_del, "key item",
             "Removes one copy of an item from a cuckoo filter."),
    kDeclare("cf.count", exactly(3), kReads, cf_count, "key item",
             "Estimates how many copies of an item a cuckoo filter holds."),
    kDeclare("cf.info", exactly(2), kReads, cf_info, "key", "Describes a cuckoo filter."),
    kDeclare("cf.scandump", exactly(3), Flag::kReadOnly, cf_scandump, "key iterator",
             "Returns the next chunk of a cuckoo filter."),
    kDeclare("cf.loadchunk", exactly(4), kGrows, cf_loadchunk, "key iterator data",
             "Restores a chunk of a cuckoo filter."),
};

}  // namespace
}  // namespace redoubt::server::filter

void redoubt::server::add_cuckoo_filters(Registry& registry, MemoryGuard& guard) {
  registry.commands.add("cf", filter::kCommands, &guard);
  registry.codecs.add(filter::kCuckoo.type, filter::make_codec(filter::kCuckoo));
}
