// Stored collections are untrusted: what would break a structure's rules is refused.
#include "common/rdb/reader.h"
#include "common/rdb/writer.h"
#include "server/data/codecs/codec.h"
#include "server/features/types/hash/codec.h"
#include "server/features/types/list/codec.h"
#include "server/features/types/set/codec.h"
#include "server/features/types/sorted_set/codec.h"
#include "server/features/types/sorted_set/sorted_set.h"
#include "tests/unit/server/collections/model_test.h"

namespace redoubt::server {
namespace {

using rdb::Type;

std::string written(FunctionRef<void(rdb::Writer&)> write) {
  std::string bytes;
  rdb::Writer out(
      [&](std::string_view block) {
        bytes += block;
        return Status();
      },
      /*compress=*/false);
  write(out);
  EXPECT_TRUE(out.flush().ok());
  return bytes;
}

std::string packed(std::initializer_list<Element> elements) {
  Listpack pack;
  pack.append(elements);
  return written([&](rdb::Writer& out) { out.string(pack.bytes()); });
}

std::string counted(std::size_t count, std::initializer_list<Element> elements) {
  return written([&](rdb::Writer& out) {
    out.length(count);
    for (const Element element : elements) out.element(element);
  });
}

Result<std::unique_ptr<Object>> load(Type type, std::string_view bytes) {
  Codecs codecs;
  codecs.add(ValueType::kSet, set_codec());
  codecs.add(ValueType::kHash, hash_codec());
  codecs.add(ValueType::kList, list_codec());
  codecs.add(ValueType::kSortedSet, sorted_set_codec());
  rdb::Reader in(bytes);
  return codecs.load_object(in, type);
}

TEST(CollectionCodecs, RefuseRepeatedMembers) {
  EXPECT_TRUE(load(Type::kSetListpack, packed({"a", "b"})).ok());
  EXPECT_FALSE(load(Type::kSetListpack, packed({"a", "b", "a"})).ok());
  EXPECT_FALSE(load(Type::kSet, counted(2, {7, "7"})).ok());
  EXPECT_TRUE(load(Type::kHashListpack, packed({"a", "a", "b", "a"})).ok());
  EXPECT_FALSE(load(Type::kHashListpack, packed({"a", 1, "a", 2})).ok());
  EXPECT_FALSE(load(Type::kHash, counted(2, {"a", 1, "a", 2})).ok());
  EXPECT_FALSE(load(Type::kZsetListpack, packed({"a", 1, "a", 2})).ok());
}

TEST(CollectionCodecs, RefuseMalformedPairs) {
  EXPECT_FALSE(load(Type::kHashListpack, packed({"a", 1, "b"})).ok());
  EXPECT_TRUE(load(Type::kZsetListpack, packed({"a", "-inf", "b", "1.5"})).ok());
  EXPECT_FALSE(load(Type::kZsetListpack, packed({"a", 1, "b"})).ok());
  EXPECT_FALSE(load(Type::kZsetListpack, packed({"a", "nan"})).ok());
  EXPECT_FALSE(load(Type::kZsetListpack, packed({"a", "word"})).ok());
  EXPECT_FALSE(load(Type::kZsetListpack, packed({"a", 2, "b", 1})).ok());
  EXPECT_FALSE(load(Type::kZsetListpack, packed({"b", 1, "a", 1})).ok());
}

TEST(CollectionCodecs, AnEmptyCollectionLoadsAsNothing) {
  for (const Type type : {Type::kSetListpack, Type::kHashListpack, Type::kZsetListpack}) {
    EXPECT_EQ(load(type, packed({})).take(), nullptr);
  }
  for (const Type type : {Type::kSet, Type::kHash, Type::kZset, Type::kListQuicklist2}) {
    EXPECT_EQ(load(type, counted(0, {})).take(), nullptr);
  }
}

TEST(CollectionCodecs, APackedValuePastTheLimitsTakesTheLargeForm) {
  const std::string long_name(65, 'x');
  EXPECT_EQ(load(Type::kSetListpack, packed({long_name})).take()->encoding(), "hashtable");
  EXPECT_EQ(load(Type::kHashListpack, packed({"a", long_name})).take()->encoding(), "hashtable");
  EXPECT_EQ(load(Type::kZsetListpack, packed({long_name, 1})).take()->encoding(), "skiplist");
}

TEST(CollectionCodecs, ADamagedSortedSetIsRefusedOrSound) {
  std::size_t accepted = 0;
  for_many_seeds(2000, [&](Choices& choose) {
    std::string bytes = packed({"a", "-2.5", 17, 3, "b", 3, "c", 70000});
    bytes[choose.below(bytes.size())] = static_cast<char>(choose());
    const auto loaded = load(Type::kZsetListpack, bytes);
    if (!loaded || *loaded == nullptr) return;
    ++accepted;
    const auto& set = static_cast<const SortedSet&>(**loaded);
    std::size_t rank = 0;
    set.for_each([&](const Scored& member) { EXPECT_EQ(set.rank_of(member.name.text()), rank++); });
  });
  EXPECT_GT(accepted, 0);
}

}  // namespace
}  // namespace redoubt::server
