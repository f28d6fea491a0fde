#include "server/features/types/bloom/commands.h"

#include "server/engine/registry.h"
#include "server/features/memory/memory_guard.h"
#include "server/features/types/bloom/bloom_filter.h"
#include "server/features/types/filter/support.h"

namespace redoubt::server::filter {
namespace {

using Shape = BloomFilter::Shape;
constexpr Kind kBloom{ValueType::kBloom, "BF.LOADCHUNK", BloomFilter::from_fields};

Result<double> read_error_rate(Args& args) {
  const double rate = TRY(args.number("bad error rate"));
  if (rate <= 0 || rate >= 1) return error("ERR error rate must be in the range (0.000000, 1.000000)");
  if (rate < BloomFilter::kLeastErrorRate) return error("ERR error rate must be at least 1e-30");
  return rate;
}

Result<std::uint64_t> read_capacity(Args& args) {
  return TRY(args.integer_in(1, kMostCapacity, "capacity must be in the range [1, 1073741824]"));
}

// EXPANSION and NONSCALING.
class Scaling {
 public:
  Result<bool> accept(Args& args) {
    if (args.accept("nonscaling")) return fixed_ = true;
    if (!args.accept("expansion")) return false;
    expansion_ = TRY(args.integer_in(0, kMostExpansion, "expansion must be in the range [0, 32768]"));
    return true;
  }
  Status apply(Shape& shape) const {
    if (fixed_ && expansion_.value_or(0) > 0) return error("ERR Nonscaling filters cannot expand");
    shape.expansion = fixed_ ? 0 : expansion_.value_or(shape.expansion);
    return {};
  }

 private:
  bool fixed_ = false;
  std::optional<std::uint64_t> expansion_;
};

Status bf_reserve(Call& call) {
  const Key key = call.args.key();
  Shape shape;
  shape.error_rate = TRY(read_error_rate(call.args));
  shape.capacity = TRY(read_capacity(call.args));
  Scaling scaling;
  while (!call.args.done()) {
    if (!TRY(scaling.accept(call.args))) return syntax_error();
  }
  TRY(scaling.apply(shape));
  return reserve<BloomFilter>(call, key, shape);
}

Error refusal(const BloomFilter& filter, Added outcome) {
  if (outcome == Added::kNoMemory) return no_memory();
  if (filter.shape().expansion == 0) return error("ERR non scaling filter is full");
  return error("ERR the filter is full, and has reached the limit of its growth");
}

// Without a shape, the filter must exist.
Status add_items(Call& call, const Key& key, const std::optional<Shape>& shape, bool many) {
  BloomFilter* filter = TRY(find_complete<BloomFilter>(call, key));
  if (filter == nullptr) {
    if (!shape) return not_found();
    filter = TRY(create<BloomFilter>(call, key, *shape));
  }
  if (many) call.reply.array(call.args.remaining());
  Status result;
  add_each(call, key, [&](std::string_view item) {
    const Added outcome = filter->add(item, room_for_layer(call));
    if (outcome == Added::kYes || outcome == Added::kAlready) {
      call.reply.boolean(outcome == Added::kYes);
    } else if (many) {
      call.reply.error(refusal(*filter, outcome).message);
    } else {
      result = refusal(*filter, outcome);
    }
    return outcome;
  });
  return result;
}

Status bf_add(Call& call) { return add_items(call, call.args.key(), Shape(), false); }
Status bf_madd(Call& call) { return add_items(call, call.args.key(), Shape(), true); }

Status bf_insert(Call& call) {
  Args& args = call.args;
  const Key key = args.key();
  Shape shape;
  Scaling scaling;
  bool may_create = true;
  while (!args.accept("items")) {
    if (args.accept("capacity")) {
      shape.capacity = TRY(read_capacity(args));
    } else if (args.accept("error")) {
      shape.error_rate = TRY(read_error_rate(args));
    } else if (args.accept("nocreate")) {
      may_create = false;
    } else if (!TRY(scaling.accept(args))) {
      return syntax_error();
    }
  }
  if (args.done()) return wrong_arity(call.command.name);
  TRY(scaling.apply(shape));
  return add_items(call, key, may_create ? std::optional(shape) : std::nullopt, true);
}

Status bf_card(Call& call) {
  const BloomFilter* filter = TRY(find_complete<BloomFilter>(call, call.args.key()));
  call.reply.integer(filter == nullptr ? 0 : static_cast<std::int64_t>(filter->items()));
  return {};
}

Status bf_info(Call& call) {
  if (call.argv.size() > 3) return wrong_arity(call.command.name);
  const BloomFilter* filter = TRY(find_complete<BloomFilter>(call, call.args.key()));
  if (filter == nullptr) return not_found();
  struct Figure {
    std::string_view option;
    std::string_view label;
    std::optional<std::uint64_t> value;
  };
  const std::uint64_t expansion = filter->shape().expansion;
  const Figure figures[] = {{"capacity", "Capacity", filter->capacity()},
                            {"size", "Size", filter->memory_usage(0)},
                            {"filters", "Number of filters", filter->layer_count()},
                            {"items", "Number of items inserted", filter->items()},
                            {"expansion", "Expansion rate", expansion == 0 ? std::nullopt : std::optional(expansion)}};
  resp::Writer& reply = call.reply;
  const auto write = [&](const Figure& figure, bool labelled) {
    if (labelled) reply.simple(figure.label);
    figure.value ? reply.integer(static_cast<std::int64_t>(*figure.value)) : reply.null();
  };
  if (call.args.done()) {
    reply.map(std::size(figures));
    for (const Figure& figure : figures) write(figure, true);
    return {};
  }
  for (const Figure& figure : figures) {
    if (!call.args.accept(figure.option)) continue;
    reply.resp3() ? reply.map(1) : reply.array(1);
    write(figure, reply.resp3());
    return {};
  }
  return error("ERR Invalid information value");
}

Status bf_scandump(Call& call) { return scan_dump(call, kBloom); }
Status bf_loadchunk(Call& call) { return load_chunk(call, kBloom); }

constexpr auto kDeclare = command<Acl::kBloom>;
constexpr Command kCommands[] = {
    kDeclare("bf.reserve", at_least(4), kGrows | Flag::kFast, bf_reserve,
             "key error_rate capacity [EXPANSION expansion] [NONSCALING]", "Creates an empty Bloom filter."),
    kDeclare("bf.add", exactly(3), kGrows, bf_add, "key item", "Adds an item to a Bloom filter."),
    kDeclare("bf.madd", at_least(3), kGrows, bf_madd, "key item [item ...]", "Adds items to a Bloom filter."),
    kDeclare("bf.insert", at_least(4), kGrows, bf_insert,
             "key [CAPACITY capacity] [ERROR error] [EXPANSION expansion] [NOCREATE] [NONSCALING] "
             "ITEMS item [item ...]",
             "Adds items to a Bloom filter, which it creates as told if need be."),
    kDeclare("bf.exists", exactly(3), kReads, exists<BloomFilter>, "key item",
             "Tells whether an item may be in a Bloom filter."),
    kDeclare("bf.mexists", at_least(3), kReads, exists_many<BloomFilter>, "key item [item ...]",
             "Tells whether each item may be in a Bloom filter."),
    kDeclare("bf.card", exactly(2), kReads, bf_card, "key", "Counts the items that a Bloom filter took as new."),
    kDeclare("bf.info", at_least(2), kReads, bf_info, "key [CAPACITY | SIZE | FILTERS | ITEMS | EXPANSION]",
             "Describes a Bloom filter."),
    kDeclare("bf.scandump", exactly(3), Flag::kReadOnly, bf_scandump, "key iterator",
             "Returns the next chunk of a Bloom filter."),
    kDeclare("bf.loadchunk", exactly(4), kGrows, bf_loadchunk, "key iterator data",
             "Restores a chunk of a Bloom filter."),
};

}  // namespace
}  // namespace redoubt::server::filter

void redoubt::server::add_bloom_filters(Registry& registry, MemoryGuard& guard) {
  registry.commands.add("bf", filter::kCommands, &guard);
  registry.codecs.add(filter::kBloom.type, filter::make_codec(filter::kBloom));
}
