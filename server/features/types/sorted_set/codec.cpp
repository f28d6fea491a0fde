#include "server/features/types/sorted_set/codec.h"

#include "common/rdb/values.h"
#include "common/rdb/writer.h"
#include "server/features/types/collection/typed_codec.h"
#include "server/features/types/sorted_set/sorted_set.h"

namespace redoubt::server {
namespace {

using rdb::Type;

struct SortedSetCodec {
  using Value = SortedSet;

  static Type type_of(const SortedSet& set) { return set.listpack() != nullptr ? Type::kZsetListpack : Type::kZset; }

  static void save(const SortedSet& set, rdb::Writer& out) {
    if (const Listpack* pack = set.listpack()) return out.string(pack->bytes());
    out.length(set.size());
    // Highest first, which is the order that Redis loads fastest.
    set.for_each({0, set.size()}, Direction::kBackward, [&](const Scored& member) {
      out.element(member.name);
      out.binary_double(member.score);
    });
  }

  static Result<std::unique_ptr<SortedSet>> load(rdb::Reader& in, Type type) {
    if (type == Type::kZsetListpack) {
      std::unique_ptr<SortedSet> set = SortedSet::adopt(TRY(rdb::read_listpack(in)));
      if (!set) return Error{"a sorted set has a repeated member, a bad score or the wrong order"};
      return set;
    }
    auto set = std::make_unique<SortedSet>();
    TRY(rdb::read_zset(in, type, [&](Element name, double score) {
      return require_new(set->set(name.text(), score), "a sorted set holds a member twice");
    }));
    return set;
  }

  static void rebuild(const SortedSet& set, std::string_view key, EmitCommand emit) {
    CommandBatch batch(emit, {"ZADD", key});
    set.for_each([&](const Scored& member) { batch.add({format_double(member.score), member.name}); });
  }
};

}  // namespace

Codec sorted_set_codec() { return typed_codec<SortedSetCodec>(); }

}  // namespace redoubt::server
