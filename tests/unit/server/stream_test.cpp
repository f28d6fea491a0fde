#include "server/features/types/stream/stream.h"

#include <gtest/gtest.h>

#include <algorithm>

#include "common/base/random.h"
#include "common/base/text.h"
#include "common/rdb/payload.h"
#include "common/rdb/reader.h"
#include "server/features/types/stream/stream_codec.h"
#include "tests/fixed_clock.h"

namespace redoubt::server::stream {

void PrintTo(const Id& id, std::ostream* out) { *out << id.text().view(); }

namespace {

using Fields = std::vector<std::string>;
using Entries = std::vector<std::pair<Id, Fields>>;

Entries read(const EntryLog& log, Id first = Id::min(), Id last = Id::max(), bool backwards = false) {
  Entries entries;
  const auto keep = [&](const Entry& entry) {
    entries.emplace_back(entry.id, Fields());
    entry.for_each_element([&](Element element) { entries.back().second.push_back(element.string()); });
    return true;
  };
  backwards ? log.scan_backwards(first, last, keep) : log.scan(first, last, keep);
  if (backwards) std::ranges::reverse(entries);
  return entries;
}

// A stream and a sorted list of its entries, changed alike at random.
class Trial {
 public:
  explicit Trial(std::uint64_t seed) : random_(seed), limits_{pick({0, 1, 3, 100}), pick({0, 60, 4096})} {}

  void step() {
    const std::uint64_t choice = random_.below(20);
    choice < 14 ? append() : choice < 18 ? erase() : trim();
    ASSERT_EQ(stream.entries().size(), model.size());
    ASSERT_EQ(stream.entries().first_id(), model.empty() ? Id::min() : model.front().first);
    const Id first = some_id();
    const Id last = some_id();
    Entries between;
    std::ranges::copy_if(model, std::back_inserter(between),
                         [&](auto& e) { return first <= e.first && e.first <= last; });
    ASSERT_EQ(read(stream.entries(), first, last, random_.below(2)), between);
  }

  Stream stream;
  Entries model;

 private:
  std::int64_t pick(std::initializer_list<std::int64_t> values) { return values.begin()[random_.below(values.size())]; }
  Id some_id() {
    const Id id = model.empty() ? Id{1, 1} : model[random_.below(model.size())].first;
    return random_.below(3) ? id : *id.next();
  }

  void append() {
    const Id last = stream.history.last_id;
    const Id id = random_.below(2) ? *last.next() : Id{last.ms + pick({1, 200, 1LL << 50}), random_() >> pick({0, 62})};
    Fields fields;
    for (std::int64_t i = pick({1, 1, 2, 20}); i > 0; --i) {
      fields.push_back(random_.below(8) ? "name" : "7");
      fields.push_back(random_.below(2) ? std::to_string(pick({0, -5000, INT64_MIN}))
                                        : std::string(pick({0, 5, 200}), 'v'));
    }
    stream.append(id, std::vector<std::string_view>(fields.begin(), fields.end()), limits_);
    model.emplace_back(id, fields);
  }

  void erase() {
    const Id id = some_id();
    ASSERT_EQ(stream.erase(id), std::erase_if(model, [id](const auto& entry) { return entry.first == id; }) == 1);
  }

  void trim() {
    Trim rule{.min_id = some_id(), .approximate = random_.below(2) == 1};
    if (random_.below(2)) rule.max_length = random_.below(model.size() + 3);
    const auto excess = rule.max_length
                            ? std::ssize(model) - std::min<std::int64_t>(*rule.max_length, std::ssize(model))
                            : std::ranges::count_if(model, [&](auto& e) { return e.first < rule.min_id; });
    const Trimmed trimmed = stream.trim(rule, References::kKeep);
    const auto count = static_cast<std::int64_t>(trimmed.count);
    ASSERT_TRUE(rule.approximate ? count <= excess : count == excess);
    ASSERT_TRUE(!rule.approximate || limits_.entries == 0 || excess - count <= limits_.entries);
    ASSERT_TRUE(count == 0 || trimmed.through == model[count - 1].first);
    model.erase(model.begin(), model.begin() + count);
  }

  Random random_;
  NodeLimits limits_;
};

TEST(Stream, EntriesAgreeWithASortedList) {
  for (std::uint64_t seed = 0; seed < 40; ++seed) {
    Trial trial(seed);
    for (int step = 0; step < 150; ++step) ASSERT_NO_FATAL_FAILURE(trial.step()) << "seed " << seed;
    ASSERT_EQ(read(trial.stream.entries()), trial.model) << "seed " << seed;
  }
}

TEST(Stream, PendingListsAgreeWithAListInOrderOfDelivery) {
  struct Delivery {
    Id id;
    std::string owner;
    std::int64_t time;  // -1 if released.
  };
  for (std::uint64_t seed = 0; seed < 40; ++seed) {
    Random random(seed);
    ConsumerGroup original;
    std::vector<Delivery> model;
    for (int step = 0; step < 300; ++step) {
      const Delivery next{{random.below(60), 1},
                          std::string(1, static_cast<char>('a' + random.below(3))),
                          static_cast<std::int64_t>(random.below(5))};
      Consumer* const known = original.find_consumer(next.owner);
      Consumer& consumer = known ? *known : original.add_consumer(next.owner, {});
      const std::uint64_t choice = random.below(50);
      const auto dropped =
          std::erase_if(model, [&](auto& old) { return choice == 0 ? old.owner == next.owner : old.id == next.id; });
      if (choice == 0) {
        original.remove_consumer(consumer);
      } else if (choice < 12) {
        ASSERT_EQ(original.acknowledge(next.id), dropped == 1) << "seed " << seed;
      } else if (choice < 20) {
        original.release(next.id, 1);
        model.push_back({next.id, "", -1});
      } else {
        original.assign(next.id, consumer, unix_millis(next.time), 1);
        model.push_back(next);
      }
    }
    const ConsumerGroup group(original);
    std::multimap<std::int64_t, Id> by_time;
    for (const Delivery& delivery : model) by_time.emplace(delivery.time, delivery.id);
    std::vector<Id> waiting;
    group.scan_waiting(UnixMillis::max(), [&](Id id) { return waiting.push_back(id), true; });
    ASSERT_TRUE(std::ranges::equal(waiting, by_time, {}, {}, &std::pair<const std::int64_t, Id>::second))
        << "seed " << seed;
    ASSERT_EQ(group.released_count(), std::ranges::count(model, "", &Delivery::owner)) << "seed " << seed;
    for (const Delivery& delivery : model) {
      ASSERT_EQ(group.find_pending(delivery.id)->owner, group.find_consumer(delivery.owner)) << "seed " << seed;
    }
    for (const auto& [name, consumer] : group.consumers()) {
      ASSERT_EQ(consumer.pending.size(), std::ranges::count(model, name, &Delivery::owner)) << "seed " << seed;
    }
  }
}

TEST(Stream, AKnownLagIsTheNumberOfUnreadEntries) {
  int known = 0;
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    Trial trial(seed);
    ConsumerGroup& group = trial.stream.groups["g"];
    for (int step = 0; step < 100; ++step) {
      trial.step();
      Entries unread = read(trial.stream.entries(), *group.last_delivered.next());
      const std::optional<std::int64_t> lag = trial.stream.lag(group);
      known += lag.has_value();
      ASSERT_EQ(lag.value_or(unread.size()), unread.size()) << "seed " << seed;
      if (step % 3 > 0 && !unread.empty()) trial.stream.advance(group, unread.front().first);
    }
  }
  EXPECT_GT(known, 500);
}

TEST(Stream, ProducersForgetByAgeAndByCount) {
  Producers producers({.seconds = 10, .size = 2});
  for (const char* token : {"a", "b", "c"}) producers.record("p", token, {1000, 0}, unix_millis(1000));
  EXPECT_EQ(producers.find("p", "a", unix_millis(1000)), std::nullopt);
  EXPECT_EQ(producers.find("q", "b", unix_millis(1000)), std::nullopt);
  EXPECT_EQ(producers.find("p", "b", unix_millis(10'999)), (Id{1000, 0}));
  EXPECT_EQ(producers.find("p", "b", unix_millis(11'000)), std::nullopt);

  for (std::uint64_t i = 1; i <= 1000; ++i)
    producers.record(std::to_string(i), "t", {i * 20'000, 0}, unix_millis(i * 20'000));
  EXPECT_LE(producers.size(), 3);
}

TEST(Stream, FingerprintsMatchRedisAndIgnoreTheOrderOfPairs) {
  using Words = std::vector<std::string_view>;
  EXPECT_EQ(to_hex(fingerprint(Words{"a", "1", "bb", "22"})), "e0b4f36743bc93004e4dcaaaa541221a");
  EXPECT_EQ(fingerprint(Words{"bb", "22", "a", "1"}), fingerprint(Words{"a", "1", "bb", "22"}));
  EXPECT_NE(fingerprint(Words{"a", "bc"}), fingerprint(Words{"ab", "c"}));
}

class StreamCodec : public testing::Test {
 protected:
  std::string save(const Object& stream) {
    return rdb::encode([&](rdb::Writer& out) { codec_.save(stream, out); }, false);
  }
  Result<std::unique_ptr<Object>> load(std::string_view bytes, rdb::Type type) {
    rdb::Reader in(bytes);
    return codec_.load(in, type);
  }

  RetryWindow defaults_;
  FixedClock clock_;
  Codec codec_ = make_codec(clock_, defaults_);
};

TEST_F(StreamCodec, DamagedBytesAreRefusedOrGiveASoundStream) {
  int refused = 0;
  for (std::uint64_t seed = 0; seed < 30; ++seed) {
    Trial trial(seed);
    for (int step = 0; step < 12; ++step) trial.step();
    ConsumerGroup& group = trial.stream.groups["g"];
    group.assign({1, 1}, group.add_consumer("c", {}), unix_millis(5), 2);
    group.release({1, 2}, 3);
    trial.stream.producers.record("p", "t", {1ULL << 60, 0}, {});
    const std::string whole = save(trial.stream);
    const rdb::Type type = codec_.type_of(trial.stream);
    ASSERT_EQ(save(**load(whole, type)), whole) << "seed " << seed;

    Random random(seed);
    for (int attempt = 0; attempt < 100; ++attempt) {
      ASSERT_FALSE(load(whole.substr(0, random.below(whole.size())), type)) << "seed " << seed;
      std::string damaged = whole;
      damaged[random.below(damaged.size())] = static_cast<char>(random() >> (attempt % 2 ? 0 : 61));
      const auto loaded = load(damaged, type);
      refused += !loaded;
      if (!loaded) continue;
      auto& stream = static_cast<Stream&>(**loaded);
      const Entries entries = read(stream.entries());
      ASSERT_EQ(entries.size(), stream.entries().size()) << "seed " << seed;
      ASSERT_EQ(read(stream.entries(), Id::min(), Id::max(), true), entries) << "seed " << seed;
      for (const auto& entry : entries) ASSERT_TRUE(stream.erase(entry.first)) << "seed " << seed;
      ASSERT_TRUE(stream.entries().nodes().empty()) << "seed " << seed;
    }
  }
  EXPECT_GT(refused, 300);
}

TEST_F(StreamCodec, TheOldestEncodingGetsCountersFromItsEntries) {
  Stream stream;
  for (const std::uint64_t ms : {1, 2, 3}) stream.append({ms, 0}, std::vector<std::string_view>{"f", "v"}, {});
  std::string bytes = save(stream);
  // Keep the nodes, the length and the last id. Then add a group at 1-0 with one idle consumer.
  bytes.resize(bytes.size() - 6);
  bytes += std::string("\1\1g\1\0\0\1\1c\7\0\0\0\0\0\0\0\0", 18);
  const auto loaded = load(bytes, rdb::Type::kStream1);
  ASSERT_TRUE(loaded) << loaded.error().message;
  const auto& old = static_cast<const Stream&>(**loaded);
  EXPECT_EQ(old.history.entries_added, 3);
  EXPECT_EQ(old.find_group("g")->entries_read, 1);
  EXPECT_EQ(old.find_group("g")->find_consumer("c")->active_at, unix_millis(7));
}

}  // namespace
}  // namespace redoubt::server::stream
