#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <set>
#include <string>

#include "server/data/keyspace/access_clock.h"
#include "server/data/keyspace/key_table.h"

namespace redoubt::server {
namespace {

using Model = std::map<std::string, std::pair<std::string, Expiry>>;

Model contents(const KeyTable& table) {
  Model found;
  table.for_each([&](const Record* record) {
    found[std::string(record->name())] = {std::string(record->string()), record->expiry()};
  });
  return found;
}

Record* put(KeyTable& table, const std::string& name, std::string_view value = "v", Expiry expiry = {}) {
  const Key key(name);
  return table.put_string(key, table.find(key), value, expiry);
}

void erase(KeyTable& table, const std::string& name) {
  const Key key(name);
  if (Record* record = table.find(key)) table.erase(key, record);
}

TEST(Bucket, ThePortableMatchEqualsTheVectorOne) {
  Random random(1);
  for (int round = 0; round < 100'000; ++round) {
    const auto pick = [&] {
      return static_cast<std::uint8_t>(random.below(2) == 0 ? random() : 0x7e + random.below(4));
    };
    Bucket bucket{};
    for (std::uint8_t& tag : bucket.tags) tag = random.below(4) == 0 ? 0 : pick();
    const std::uint8_t tag = bucket.overflow = round % 5 == 0 ? 0 : pick();
    unsigned expected = 0;
    for (unsigned place = 0; place < Bucket::kPlaces; ++place)
      expected |= (bucket.tags[place] == tag ? 1U : 0U) << place;
    ASSERT_EQ(bucket.match(tag), expected);
    ASSERT_EQ(bucket.match_portably(tag), expected);
  }
}

TEST(KeyTable, AgreesWithAMapThroughGrowthAndShrinking) {
  for (std::uint64_t seed = 0; seed < 4; ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    Random random(seed);
    KeyTable table;
    Model model;
    for (int step = 0; step < 40'000; ++step) {
      // A shared tag makes one slot split and merge; the padding crosses the short name's limit.
      const std::uint64_t number = random.below(4000);
      const std::string name = (seed % 2 == 0 ? "{tag}" : "") + std::to_string(number) +
                               std::string(number % 9 == 0 ? 110 + number % 20 : 0, 'n');
      const Key key(name);
      Record* record = table.find(key);
      ASSERT_EQ(record != nullptr, model.contains(name));
      const Expiry expiry = random.below(2) == 0 ? Expiry() : unix_millis(static_cast<std::int64_t>(random() >> 1));
      const std::size_t size = random.below(4) == 0 ? 245 + random.below(20) : random.below(40);
      const std::uint64_t action = step / 10'000 % 2 == 1 && random.below(50) != 0 ? 0 : random.below(6);
      if (action == 0) {
        erase(table, name);
        model.erase(name);
      } else if (action == 1 && record != nullptr) {
        table.set_expiry(key, record, model[name].second = expiry);
      } else if (action == 2) {
        table.resize_string(key, record, size);
        model[name].first.resize(size);
      } else {
        model[name] = {std::string(size, static_cast<char>(random())), expiry};
        put(table, name, model[name].first, expiry);
      }
      if (step % 5000 != 4999) continue;
      ASSERT_EQ(contents(table), model);
      ASSERT_EQ(table.size(), model.size());
      ASSERT_EQ(table.volatile_size(),
                std::ranges::count_if(model, [](const auto& entry) { return entry.second.second.has_value(); }));
    }
  }
}

TEST(KeyTable, AScanVisitsEachLastingKeyOnceWhileTheIndexResizes) {
  for (const std::string prefix : {"", "{tag}"}) {
    KeyTable table;
    for (int i = 0; i < 3000; ++i) put(table, prefix + "lasting" + std::to_string(i));
    std::multiset<std::string> seen;
    std::uint64_t cursor = 0;
    int step = 0;
    do {
      cursor = table.scan(cursor, [&](const Record* record) {
        if (record->name().find("lasting") != std::string::npos) seen.emplace(record->name());
      });
      for (int i = 0; i < 200 && step < 400; ++i) {
        const std::string name = prefix + std::to_string(step % 100 * 200 + i);
        step / 100 % 2 == 0 ? void(put(table, name)) : erase(table, name);
      }
      ++step;
    } while (cursor != 0);
    EXPECT_EQ(seen.size(), 3000);
    EXPECT_EQ(std::set(seen.begin(), seen.end()).size(), 3000);
  }
}

TEST(KeyTable, AShortKeyTakesOneSmallAllocationAndIsOverwrittenInPlace) {
  KeyTable table;
  const Record* record = put(table, "key:0000001", std::string(32, 'a'));
  EXPECT_EQ(record->byte_size(), 48);
  EXPECT_EQ(put(table, "key:0000001", std::string(32, 'b')), record);
}

TEST(KeyTable, DetachingTakesTheSlotsWithTheirCountsAndDeadlines) {
  KeyTable table;
  put(table, "{a}1", "v", unix_millis(5));
  put(table, "{a}2");
  put(table, "{b}1", "v", unix_millis(9));
  KeyTable detached = table.detach(SlotMask().set(index_of(slot_of("a"))));
  EXPECT_EQ(contents(table), (Model{{"{b}1", {"v", unix_millis(9)}}}));
  EXPECT_EQ(table.volatile_size(), 1);
  EXPECT_EQ(detached.size(), 2);
  EXPECT_EQ(detached.take_due_slot(0, unix_millis(5)), std::nullopt);
  EXPECT_EQ(detached.take_due_slot(0, unix_millis(6)), slot_of("a"));
  EXPECT_EQ(detached.take_due_slot(0, unix_millis(6)), std::nullopt);
}

TEST(KeyTable, RandomKeysAreWeightedByKeyAndNotBySlot) {
  KeyTable table;
  for (int i = 0; i < 900; ++i) put(table, "{crowded}" + std::to_string(i));
  for (int i = 0; i < 100; ++i) put(table, std::to_string(i), "v", unix_millis(1));
  Random random(7);
  int crowded = 0;
  for (int i = 0; i < 10'000; ++i) {
    crowded += table.random(random)->name().starts_with('{') ? 1 : 0;
    ASSERT_TRUE(table.random_volatile(random)->expiry());
  }
  EXPECT_NEAR(crowded, 9000, 200);
}

TEST(AccessClock, IdleTimeGrowsAndFrequencyDecays) {
  KeyTable table;
  Record& record = *put(table, "key");
  AccessClock clock;
  clock.set_uptime(Seconds((1 << Record::kAccessBits) - 10));
  clock.on_use(record, false);
  clock.set_uptime(Seconds((1 << Record::kAccessBits) + 20));
  EXPECT_EQ(clock.idle_time(record), Seconds(30));

  clock.mode = AccessClock::Mode::kFrequency;
  clock.log_factor = 0;
  clock.on_create(record);
  for (int i = 0; i < 10; ++i) clock.on_use(record, false);
  EXPECT_EQ(clock.frequency(record), 15);
  clock.set_uptime(Seconds((1 << Record::kAccessBits) + 20 + 4 * 60));
  EXPECT_EQ(clock.frequency(record), 11);
}

}  // namespace
}  // namespace redoubt::server
