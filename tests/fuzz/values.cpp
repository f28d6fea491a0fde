#include "tests/fuzz/values.h"

#include "common/rdb/payload.h"
#include "common/rdb/reader.h"
#include "server/data/keyspace/key_table.h"
#include "server/features/types/bloom/bloom_filter.h"
#include "server/features/types/cuckoo/cuckoo_filter.h"
#include "server/features/types/filter/support.h"
#include "server/features/types/hash/codec.h"
#include "server/features/types/hash/hash.h"
#include "server/features/types/list/codec.h"
#include "server/features/types/list/list.h"
#include "server/features/types/set/codec.h"
#include "server/features/types/set/set.h"
#include "server/features/types/sorted_set/codec.h"
#include "server/features/types/sorted_set/sorted_set.h"
#include "server/features/types/stream/stream.h"
#include "server/features/types/stream/stream_codec.h"
#include "server/features/types/vector_set/codec.h"
#include "server/features/types/vector_set/vector_set.h"
#include "tests/fixed_clock.h"

namespace redoubt::fuzz {
namespace {

using namespace server;

constexpr std::uint64_t kRoomForLayer = 1 << 16;
const std::string kLong(100, 'x');  // Too long for a packed value.

void change(Set& set) {
  std::vector<std::string> members;
  set.for_each([&](Element member) { members.push_back(member.string()); });
  REDOUBT_CHECK(members.size() == set.size());
  for (const std::string& member : members) REDOUBT_CHECK(set.contains(member));
  REDOUBT_CHECK(set.erase(members.front()));
  set.insert("7");
  set.insert(kLong);
}

void change(Hash& hash) {
  std::vector<std::string> names;
  hash.for_each([&](const Field& field) { names.push_back(field.name.string()); });
  REDOUBT_CHECK(names.size() == hash.size());
  for (const std::string& name : names) REDOUBT_CHECK(hash.find(name));
  hash.set_deadline(names.back(), unix_millis(1000));
  REDOUBT_CHECK(hash.count_overdue(unix_millis(1001)) > 0);
  REDOUBT_CHECK(hash.erase(names.front()));
  hash.set(kLong, "value");
}

void change(List& list) {
  for (const Direction direction : {Direction::kForward, Direction::kBackward}) {
    std::size_t seen = 0;
    list.for_each({0, list.size()}, direction, [&](Element) { return ++seen > 0; });
    REDOUBT_CHECK(seen == list.size());
  }
  list.replace(list.size() / 2, Element(kLong));
  list.insert(list.size() / 2, Element("7"));
  list.erase({0, 1});
}

void change(SortedSet& set) {
  std::vector<std::string> names;
  set.for_each([&](const Scored& member) { names.push_back(member.name.string()); });
  REDOUBT_CHECK(names.size() == set.size());
  for (std::size_t rank = 0; rank < names.size(); ++rank) REDOUBT_CHECK(set.rank_of(names[rank]) == rank);
  REDOUBT_CHECK(set.erase(names.front()));
  set.set(kLong, 1.5);
}

void change(stream::Stream& log) {
  using stream::Id;
  std::vector<Id> ids;
  log.entries().scan_backwards(Id::min(), Id::max(), [&](const stream::Entry& entry) {
    entry.for_each_element([](Element element) { element.string(); });
    ids.push_back(entry.id);
    return true;
  });
  REDOUBT_CHECK(ids.size() == log.entries().size());
  for (const Id id : ids) REDOUBT_CHECK(log.entries().find(id));
  for (const auto& [name, group] : log.groups) log.lag(group);
  if (!ids.empty()) REDOUBT_CHECK(log.erase(ids[ids.size() / 2]));
  const std::string_view fields[] = {"name", "value"};
  if (log.history.last_id < Id::max()) log.append(Id::max(), fields, {});
  log.trim({.max_length = 2}, stream::References::kDelete);
}

void change(VectorSet& set) {
  const StoredVector first{std::string(set.graph().vector(0)), set.length(0)};
  set.format().decode(first.bytes, first.length);
  REDOUBT_CHECK(set.graph().nearest(first.bytes.data(), {.count = set.size(), .breadth = 8}).size() == set.size());
  set.put(kLong, first, 8);
  set.put("another", first, 8);
  set.erase(0);
}

template <typename Filter>
void change_filter(Filter& filter) {
  if (!filter.complete()) return;
  for (const std::string_view item : {"a", "b", "c", "d"}) {
    if (filter.add(item, kRoomForLayer) == filter::Added::kYes) REDOUBT_CHECK(filter.contains(item));
  }
}

void change_any(Object& object) {
  switch (object.type()) {
    case ValueType::kString:
      return;
    case ValueType::kList:
      return change(static_cast<List&>(object));
    case ValueType::kSet:
      return change(static_cast<Set&>(object));
    case ValueType::kSortedSet:
      return change(static_cast<SortedSet&>(object));
    case ValueType::kHash:
      return change(static_cast<Hash&>(object));
    case ValueType::kStream:
      return change(static_cast<stream::Stream&>(object));
    case ValueType::kBloom:
      return change_filter(static_cast<filter::BloomFilter&>(object));
    case ValueType::kCuckoo:
      return change_filter(static_cast<filter::CuckooFilter&>(object));
    case ValueType::kVectorSet:
      return change(static_cast<VectorSet&>(object));
  }
}

std::unique_ptr<Object> reloaded(std::unique_ptr<Object> object) {
  return or_throw(load_body(save_body(std::move(object)), rdb::kNewestRedisVersion));
}

Codecs make_codecs() {
  static const stream::RetryWindow window;
  static const FixedClock clock{};
  Codecs all;
  all.add(ValueType::kSet, set_codec());
  all.add(ValueType::kHash, hash_codec());
  all.add(ValueType::kList, list_codec());
  all.add(ValueType::kSortedSet, sorted_set_codec());
  all.add(ValueType::kStream, stream::make_codec(clock, window));
  all.add(ValueType::kVectorSet, vector_set_codec());
  all.add(ValueType::kBloom, filter::make_codec({ValueType::kBloom, "BF.LOADCHUNK", filter::BloomFilter::from_fields}));
  all.add(ValueType::kCuckoo,
          filter::make_codec({ValueType::kCuckoo, "CF.LOADCHUNK", filter::CuckooFilter::from_fields}));
  return all;
}

}  // namespace

const Codecs& codecs() {
  static const Codecs all = make_codecs();
  return all;
}

std::string save_body(std::unique_ptr<Object> object) {
  KeyTable table;
  const Record& record = *table.put_object(Key("key"), nullptr, std::move(object), std::nullopt);
  codecs().rebuild_key(record, [](std::span<const std::string_view> command) { REDOUBT_CHECK(command.size() > 2); });
  const std::string payload = codecs().dump_payload(record);
  return std::string(or_throw(rdb::open_payload(payload)).body);
}

Result<std::unique_ptr<Object>> load_body(std::string_view body, int version) {
  rdb::Reader in(body);
  const rdb::Type type = rdb::type_of(TRY(in.byte()), version);
  if (type == rdb::Type::kString) return LongString::make(TRY(in.string()));
  std::unique_ptr<Object> object = TRY(codecs().load_object(in, type));
  if (!object) return Error{"the value is empty"};
  return object;
}

void use(const Object& object) {
  if (object.type() == ValueType::kString) return;
  REDOUBT_CHECK(object.memory_usage(0) > 0);
  reloaded(object.clone());
  std::unique_ptr<Object> copy = object.clone();
  change_any(*copy);
  reloaded(std::move(copy));
}

}  // namespace redoubt::fuzz
