// How collections are saved, loaded and rebuilt. A packed one is saved and loaded as its bytes.
#include "common/rdb/values.h"
#include "common/rdb/writer.h"
#include "server/data/codecs/codec.h"
#include "server/features/types/collection/collections.h"
#include "server/features/types/collection/packed_members.h"
#include "server/features/types/hash/hash.h"
#include "server/features/types/list/list.h"
#include "server/features/types/set/set.h"
#include "server/features/types/sorted_set/sorted_set.h"

namespace redoubt::server {
namespace {

using rdb::Type;

Status require_new(bool is_new, std::string_view complaint) {
  return is_new ? Status() : Error{std::string(complaint)};
}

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

struct ListCodec {
  using Value = List;

  static Type type_of(const List&) { return Type::kListQuicklist2; }

  static void save(const List& list, rdb::Writer& out) {
    out.length(list.chunk_count());
    list.for_each_chunk([&](const Listpack& chunk) {
      // Redis keeps an outsize element bare, in a node of its own.
      const bool bare = chunk.size() == 1 && chunk.byte_size() > 8192 && !(*chunk.begin()).is_integer();
      out.length(bare ? rdb::kPlainNode : rdb::kPackedNode);
      out.string(bare ? (*chunk.begin()).bytes() : chunk.bytes());
    });
  }

  static Result<std::unique_ptr<List>> load(rdb::Reader& in, Type type) {
    auto list = std::make_unique<List>();
    const auto add_element = [&](Element element) {
      list->push(Direction::kBackward, element);
      return Status();
    };
    const auto add_chunk = [&](Listpack chunk) {
      list->append(std::move(chunk));
      return Status();
    };
    TRY(rdb::read_list(in, type, add_element, add_chunk));
    return list;
  }

  static void rebuild(const List& list, std::string_view key, EmitCommand emit) {
    CommandBatch batch(emit, {"RPUSH", key});
    list.for_each_chunk([&](const Listpack& chunk) {
      for (const Element element : chunk) batch.add({element});
    });
  }
};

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

template <typename Typed>
void register_typed() {
  using Value = typename Typed::Value;
  register_codec(
      Value::kType,
      {.type_of = [](const Object& value) { return Typed::type_of(static_cast<const Value&>(value)); },
       .save = [](const Object& value, rdb::Writer& out) { Typed::save(static_cast<const Value&>(value), out); },
       .load = [](rdb::Reader& in, Type type) -> Result<std::unique_ptr<Object>> {
         std::unique_ptr<Value> value = TRY(Typed::load(in, type));
         if (value->empty()) value.reset();
         return value;
       },
       .rebuild = [](const Object& value, std::string_view key,
                     EmitCommand emit) { Typed::rebuild(static_cast<const Value&>(value), key, emit); }});
}

}  // namespace

void register_collection_codecs() {
  register_typed<SetCodec>();
  register_typed<HashCodec>();
  register_typed<ListCodec>();
  register_typed<SortedSetCodec>();
}

}  // namespace redoubt::server
