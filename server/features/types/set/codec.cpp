#include "server/features/types/set/codec.h"

#include "common/rdb/values.h"
#include "common/rdb/writer.h"
#include "server/features/types/collection/packed_members.h"
#include "server/features/types/collection/typed_codec.h"
#include "server/features/types/set/set.h"

namespace redoubt::server {
namespace {

using rdb::Type;

struct SetCodec {
  using Value = Set;

  static Type type_of(const Set& set) {
    if (set.intset() != nullptr) return Type::kSetIntset;
    return set.listpack() != nullptr ? Type::kSetListpack : Type::kSet;
  }

  static void save(const Set& set, rdb::Writer& out) {
    if (const Intset* numbers = set.intset()) return out.string(numbers->bytes());
    if (const Listpack* pack = set.listpack()) return out.string(pack->bytes());
    out.length(set.size());
    set.for_each([&](Element member) { out.element(member); });
  }

  static Result<std::unique_ptr<Set>> load(rdb::Reader& in, Type type) {
    constexpr std::string_view kRepeated = "a set holds a member twice";
    if (type == Type::kSetListpack) {
      Listpack pack = TRY(rdb::read_listpack(in));
      TRY(require_new(names_are_distinct(pack, 1), kRepeated));
      return std::make_unique<Set>(std::move(pack));
    }
    auto set = std::make_unique<Set>();
    TRY(rdb::read_set(in, type, [&](Element member) { return require_new(set->insert(member.text()), kRepeated); }));
    return set;
  }

  static void rebuild(const Set& set, std::string_view key, EmitCommand emit) {
    CommandBatch batch(emit, {"SADD", key});
    set.for_each([&](Element member) { batch.add({member}); });
  }
};

}  // namespace

Codec set_codec() { return typed_codec<SetCodec>(); }

}  // namespace redoubt::server
