#include "server/features/types/hash/codec.h"

#include <algorithm>

#include "common/rdb/values.h"
#include "common/rdb/writer.h"
#include "server/features/types/collection/packed_members.h"
#include "server/features/types/collection/typed_codec.h"
#include "server/features/types/hash/hash.h"

namespace redoubt::server {
namespace {

using rdb::Type;

struct HashCodec {
  using Value = Hash;

  static Type type_of(const Hash& hash) {
    if (hash.pairs() != nullptr) return Type::kHashListpack;
    return hash.next_deadline() ? Type::kHashExpiring : Type::kHash;
  }

  static void save(const Hash& hash, rdb::Writer& out) {
    if (const Listpack* pairs = hash.pairs()) return out.string(pairs->bytes());
    const std::optional<UnixMillis> earliest = hash.next_deadline();
    if (earliest) out.millis(count_of(*earliest));
    out.length(hash.size());
    hash.for_each([&](const Field& field) {
      if (earliest) out.length(field.deadline ? (*field.deadline - *earliest).count() + 1 : 0);
      out.element(field.name);
      out.element(field.value);
    });
  }

  static Result<std::unique_ptr<Hash>> load(rdb::Reader& in, Type type) {
    constexpr std::string_view kRepeated = "a hash holds a field twice";
    if (type == Type::kHashListpack) {
      Listpack pack = TRY(rdb::read_listpack(in));
      if (pack.size() % 2 != 0) return Error{"a hash has a field without a value"};
      TRY(require_new(names_are_distinct(pack, 2), kRepeated));
      return std::make_unique<Hash>(std::move(pack));
    }
    auto hash = std::make_unique<Hash>();
    TRY(rdb::read_hash(in, type, [&](Element name, Element value, std::optional<UnixMillis> deadline) {
      if (deadline) deadline = std::clamp(*deadline, Hash::kEarliestDeadline, Hash::kLatestDeadline);
      return require_new(hash->set(name.text(), value.text(), deadline), kRepeated);
    }));
    return hash;
  }

  static void rebuild(const Hash& hash, std::string_view key, EmitCommand emit) {
    CommandBatch batch(emit, {"HSET", key});
    hash.for_each([&](const Field& field) { batch.add({field.name, field.value}); });
    batch.flush();
    if (!hash.next_deadline()) return;
    hash.for_each([&](const Field& field) {
      if (field.deadline) emit_command(emit, {"HPEXPIREAT", key, count_of(*field.deadline), "FIELDS", 1, field.name});
    });
  }
};

}  // namespace

Codec hash_codec() { return typed_codec<HashCodec>(); }

}  // namespace redoubt::server
