#include <fmt/format.h>
#include <gtest/gtest.h>

#include "common/base/random.h"
#include "common/history/filter.h"
#include "common/history/keeper.h"

namespace redoubt::history {
namespace {

using topology::Event;
using topology::EventId;
using topology::EventKind;

constexpr EventId kAll{~std::uint64_t{0}};
constexpr UnixMillis kStart = unix_millis(1'800'000'000'000);

using StoredKeys = std::map<std::string, control::Entry>;

// The store, with the topology whose events one log takes.
class Archive {
 public:
  explicit Archive(Log kept, Limits given) : log(kept), limits(given) {}

  void record(Event event) {
    event.id = EventId{++last_event_};
    event.at = now;
    topology.history.put(std::move(event));
  }

  std::optional<control::WriteKey> plan(Keeper& keeper, const StoredKeys& view) const {
    const auto find = [&](const std::string& key) { return view.contains(key) ? &view.at(key) : nullptr; };
    const auto source = [&](std::uint64_t taken, std::size_t most) -> Result<Intake> {
      return intake_of_events(log, topology, taken, kAll, most);
    };
    return keeper.next(find, source, now).take();
  }

  void write(const control::WriteKey& write) {
    if (write.if_version != (keys.contains(write.name) ? keys[write.name].version : topology::Version{})) return;
    if (!write.value) return void(keys.erase(write.name));
    keys[write.name] = {write.name, *write.value, topology::Version{++last_version_}};
    bytes_written += write.value->size();
  }

  void settle() {
    while (const auto next = plan(keeper_, keys)) write(*next);
    const Event last = topology.history.back();
    (topology.history = {}).put(last);
  }

  std::string_view value(const std::string& key) const {
    return keys.contains(key) ? std::string_view(keys.at(key).value) : "";
  }
  Head head() const { return decode_head(value(head_key(log))).take(); }

  // Oldest first, as a reader would find them.
  std::vector<Entry> entries() const {
    Head latest = head();
    take_in(latest, intake_of_events(log, topology, latest.taken, kAll));
    std::vector<std::uint64_t> pages = latest.sealed_pages();
    pages.push_back(latest.open_page);
    std::vector<Entry> all;
    for (const std::uint64_t page : pages) {
      std::ranges::copy_if(decode_page(value(page_key(log, page))).take(), std::back_inserter(all),
                           [&](const Entry& entry) { return entry.id <= latest.paged; });
    }
    all.insert(all.end(), latest.entries.begin(), latest.entries.end());
    return all;
  }

  std::uint64_t count(const Filter& filter = {}) const {
    std::uint64_t total = 0;
    for (const Entry& entry : entries()) total += filter.matches(entry) ? entry.count : 0;
    return total;
  }

  Log log;
  Limits limits;
  topology::Topology topology;
  StoredKeys keys;
  UnixMillis now = kStart;
  std::size_t bytes_written = 0;

 private:
  Keeper keeper_{log, limits};
  std::uint64_t last_event_ = 0;
  std::uint64_t last_version_ = 0;
};

Limits small_limits(bool fair = false) {
  return {.entries = 200, .fair = fair, .head_bytes = 2000, .batch_bytes = 1500, .page_bytes = 6000};
}

Event restart_of(const std::string& node) {
  return {.kind = "node_restarted", .message = node + " restarted.", .group = "noisy", .node = {node}};
}

Event creation_of(const std::string& group) { return {.kind = "group_created", .group = group}; }

Event failover_of(const std::string& group) {
  return {.kind = "failover", .group = group, .explanation = topology::Explanation{.decided_by = {"s"}}};
}

TEST(HistoryFolding, InterleavedRepeatsBecomeOneEntryEachWithTheLatestId) {
  Archive archive(Log::kEvents, limits_of(Log::kEvents));
  for (int i = 0; i < 90; ++i) {
    archive.now += Seconds(1);
    archive.record({.kind = "replica_out_of_sync", .message = fmt::format("Silent for {} ms.", i), .node = {"a"}});
    archive.record(restart_of("a"));
    archive.settle();
  }
  const std::vector<Entry> entries = archive.entries();
  ASSERT_EQ(entries.size(), 2U);
  EXPECT_EQ(event_in(entries[0])->message, "Silent for 89 ms.");
  EXPECT_EQ(std::tuple(entries[1].id, entries[1].count), std::tuple(180U, 90U));
  EXPECT_EQ(entries[1].first_at, kStart + Seconds(1));
  EXPECT_TRUE((Filter{.since = kStart + Seconds(30), .until = kStart + Seconds(40)}.matches(entries[1])));
  EXPECT_FALSE(Filter{.until = kStart}.matches(entries[1]));
}

TEST(HistoryFolding, AnotherNodeAnotherEpochALongPauseAndAnOperatorsChangeStandAlone) {
  Archive archive(Log::kEvents, limits_of(Log::kEvents));
  archive.record(restart_of("a"));
  archive.record(restart_of("b"));
  Event later_epoch = restart_of("a");
  later_epoch.epoch = topology::Epoch{2};
  archive.record(later_epoch);
  archive.now += kFoldWindow + Seconds(1);
  archive.record(restart_of("a"));
  for (int i = 0; i < 2; ++i) archive.record(creation_of("g"));
  EXPECT_EQ(archive.entries().size(), 6U);
}

std::string audit_list(std::int64_t first_id, const std::vector<std::pair<std::string, std::string>>& calls) {
  std::vector<std::string> items;
  for (const auto& [path, request] : calls) {
    items.push_back(
        fmt::format(R"({{"id":{0},"at":{0},"nonce":"{0}","actor":"a","path":"/api/v1{1}","request":"{2}"}})",
                    first_id++, path, request));
  }
  return fmt::format(R"({{"format":1,"items":[{}]}})", fmt::join(items, ","));
}

TEST(HistoryFolding, ACallFoldsOnlyUntilAnotherConcernsItsGroup) {
  Head head;
  take_in(head, intake_of_audit(audit_list(1, {{"/groups/g", "on"},
                                               {"/groups/h", "on"},
                                               {"/groups/g", "on"},
                                               {"/groups/g/settings", "x"},
                                               {"/groups/g", "on"}}),
                                0)
                    .take());
  std::vector<std::pair<std::uint64_t, std::uint64_t>> counts;
  for (const Entry& entry : head.entries) counts.emplace_back(entry.id, entry.count);
  EXPECT_EQ(counts, (decltype(counts){{2, 1}, {3, 2}, {4, 1}, {5, 1}}));
  EXPECT_FALSE(head.dropped_until);
}

TEST(HistoryIntake, WhatAnOutboxDroppedIsAdmitted) {
  EXPECT_EQ(intake_of_audit(audit_list(7, {{"/tokens", ""}}), 5)->gap_until, unix_millis(7));
  EXPECT_FALSE(intake_of_audit(audit_list(7, {{"/tokens", ""}}), 6)->gap_until);
  Archive archive(Log::kFailovers, small_limits());
  for (const char* group : {"lost", "kept"}) archive.record(failover_of(group));
  archive.topology.history.erase(EventId{1});
  archive.settle();
  EXPECT_EQ(archive.head().dropped_until, kStart);
}

TEST(HistoryIntake, ManyLongJobsOfOneEventAllArriveWithTheirTotals) {
  topology::Job job{.state = topology::JobState::kSucceeded, .finished_at = kStart};
  for (int slot = 0; slot < 500; ++slot) {
    job.steps.push_back({SlotSet::parse(std::to_string(slot)).take(), "a", fmt::format("g{}", slot), 1, 10, true});
  }
  Event event{.kind = "format_raised", .ended_jobs = std::vector<topology::Job>()};
  for (int id = 0; id < 5; ++id) (job.id = {std::to_string(id)}), event.ended_jobs->push_back(job);
  Archive archive(Log::kJobs, limits_of(Log::kJobs));
  archive.record(event);
  archive.settle();
  EXPECT_EQ(archive.count({.group = "g499"}), 5U);
  EXPECT_EQ(archive.count({.name = "3"}), 1U);
  EXPECT_EQ(events_taken(Log::kJobs, archive.head().taken), EventId{1});
  const topology::Job kept = job_in(archive.entries().front()).take();
  std::uint64_t slots = 0;
  for (const topology::JobStep& step : kept.steps) slots += step.slots.size();
  EXPECT_EQ(std::pair(kept.steps.size(), slots), std::pair(201UL, 500UL));
}

TEST(HistoryPages, ANewerFormatAndDamageAreRefusedAndAnUnknownKindIsKept) {
  Archive archive(Log::kEvents, small_limits());
  archive.record({.kind = *EventKind::read("from_the_future")});
  EXPECT_EQ(event_in(archive.entries().front())->kind.name(), "from_the_future");
  std::string page = encode_page(archive.entries(), false);
  EXPECT_EQ(decode_page(page).take(), archive.entries());
  EXPECT_FALSE(decode_page(page.substr(0, page.size() - 1)));
  EXPECT_FALSE(decode_head(encode_head({.frozen = 1})));
  page.replace(page.find(R"("format":1)"), 10, R"("format":2)");
  EXPECT_EQ(decode_page(page).error().message, "it is in format 2, and this release reads 1");
}

// Writers crash, learn of each key late, and have their writes delayed.
TEST(HistoryPages, RacingWritersNeitherLoseNorRepeatAnEventAtAnyMoment) {
  for (std::uint64_t seed = 1; seed <= 12; ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    Limits limits = small_limits();
    limits.entries = 100'000;
    Archive archive(Log::kEvents, limits);
    std::vector<Keeper> keepers(3, Keeper(Log::kEvents, limits));
    std::vector<StoredKeys> views(3);
    std::vector<control::WriteKey> in_flight;
    std::uint64_t recorded = 0;
    for (int step = 0; step < 1200; ++step) {
      const std::size_t who = random.below(3);
      if (const std::uint64_t action = random.below(10); action < 1) {
        const std::string name = std::to_string(random.below(3));
        archive.record(random.below(3) == 0 ? restart_of(name) : creation_of(name));
        ++recorded;
      } else if (action < 4) {
        for (const auto& [name, entry] : archive.keys) {
          if (random.below(3) > 0) views[who][name] = entry;
        }
      } else if (action < 6) {
        if (random.below(10) == 0) keepers[who] = Keeper(Log::kEvents, limits);
        if (const auto write = archive.plan(keepers[who], views[who])) in_flight.push_back(*write);
      } else if (!in_flight.empty()) {
        std::swap(in_flight[random.below(in_flight.size())], in_flight.back());
        archive.write(in_flight.back());
        in_flight.pop_back();
        ASSERT_EQ(archive.count(), recorded);
      }
    }
    archive.settle();
    const std::vector<Entry> entries = archive.entries();
    EXPECT_EQ(archive.count(), recorded);
    EXPECT_TRUE(std::ranges::is_sorted(entries, {}, &Entry::id));
    EXPECT_LT(entries.size(), recorded);
    EXPECT_GT(archive.head().sealed_pages().size(), 2U);
    EXPECT_FALSE(archive.head().dropped_until);
  }
}

TEST(HistoryPages, ADigestNeverHidesAMatchAndRulesOutWhatIsAbsent) {
  Random random(1);
  const auto word = [&](std::uint64_t of) { return std::to_string(random.below(of)); };
  std::size_t ruled_out = 0;
  for (int round = 0; round < 2000; ++round) {
    Page page;
    for (std::uint64_t id = 10; id < 15; ++id) {
      page.push_back(
          {.id = id, .at = unix_millis(std::stoi(word(20))), .kind = word(4), .groups = {word(12)}, .actor = word(3)});
    }
    Filter filter{.group = word(12), .since = unix_millis(std::stoi(word(20))), .after = random.below(20)};
    if (round % 2 == 0) filter = {.kind = word(5), .actor = word(4), .until = filter.since, .before = random.below(20)};
    if (PageDigest(page).may_match(filter)) continue;
    ++ruled_out;
    ASSERT_TRUE(std::ranges::none_of(page, [&](const Entry& entry) { return filter.matches(entry); }));
  }
  EXPECT_GT(ruled_out, 1000U);
}

TEST(HistoryRetention, TheOldestEntriesGoOnceThereAreTooManyAndTheHeadSaysUntilWhen) {
  Archive archive(Log::kEvents, small_limits());
  for (int i = 1; i <= 1000; ++i) {
    archive.now = kStart + Seconds(i);
    archive.record(creation_of("g"));
    if (i % 7 == 0) archive.settle();
  }
  archive.settle();
  const std::vector<Entry> entries = archive.entries();
  EXPECT_TRUE(entries.size() >= 200 && entries.size() < 260) << entries.size();
  EXPECT_EQ(entries.front().id, 1001 - entries.size());
  EXPECT_EQ(archive.head().dropped_until, entries.front().at - Seconds(1));
  EXPECT_LE(archive.keys.size(), archive.head().sealed_pages().size() + 2);
}

TEST(HistoryRetention, APageGoesOnceAllOfItIsNinetyDaysOld) {
  Archive archive(Log::kEvents, small_limits());
  for (int i = 0; i < 150; ++i) archive.record(creation_of("old"));
  archive.now += std::chrono::days(90);
  archive.settle();
  EXPECT_EQ(archive.count(), 150U);
  archive.now += std::chrono::hours(1);
  for (int i = 0; i < 60; ++i) archive.record(creation_of("new"));
  archive.settle();
  EXPECT_LT(archive.count({.group = "old"}), 30U);
  EXPECT_EQ(archive.count({.group = "new"}), 60U);
  EXPECT_EQ(archive.head().dropped_until, kStart);
}

TEST(HistoryRetention, ANoisyGroupDisplacesOnlyItsOwnFailovers) {
  for (std::uint64_t seed = 1; seed <= 5; ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    Archive archive(Log::kFailovers, small_limits(/*fair=*/true));
    std::uint64_t quiet = 0;
    for (int i = 0; i < 2000; ++i) {
      const bool is_quiet = i == 0 || random.below(40) == 0;
      quiet += is_quiet ? 1 : 0;
      archive.now += Seconds(1);
      archive.record(failover_of(is_quiet ? fmt::format("quiet-{}", random.below(5)) : "noisy"));
      if (random.below(10) == 0) archive.settle();
    }
    archive.settle();
    EXPECT_EQ(archive.count() - archive.count({.group = "noisy"}), quiet);
    EXPECT_TRUE(archive.count() >= 190 && archive.count() < 230) << archive.count();
    const UnixMillis until = archive.head().dropped_until.value();
    EXPECT_EQ(archive.count({.since = until + Seconds(1)}),
              static_cast<std::uint64_t>((archive.now - until) / Seconds(1)));
  }
}

TEST(HistoryRetention, TheFailoversOfALostZoneAllArriveAndAHundredThousandWouldFit) {
  Random random(1);
  const auto id = [&] { return fmt::format("{:016x}{:016x}{:08x}", random(), random(), random() >> 32); };
  const std::vector<topology::SentinelId> sentinels{{id()}, {id()}};
  const Limits limits = limits_of(Log::kFailovers);
  Archive archive(Log::kFailovers, limits);
  for (std::uint16_t i = 0; i < 2000; ++i) {
    Event event = failover_of(fmt::format("shard-{}", i));
    topology::Explanation& why = *event.explanation;
    event.message = fmt::format("Group {} failed over from 10.0.0.1:{} to 10.0.1.1:{}.", event.group, i, i);
    why.decided_by = sentinels[0];
    for (const auto& each : sentinels)
      why.suspicions.push_back({each, "it refuses connections", archive.now += Millis(1)});
    for (const char* host : {"10.0.0.1", "10.0.1.1", "10.0.2.1"}) {
      why.candidates.push_back(
          {event.node = {id()},
           {host, static_cast<std::uint16_t>(i + 1)},
           topology::Position{topology::Epoch{1}, topology::ReplOffset{random.below(1'000'000'000)}},
           100,
           false,
           "another replica has more of the stream"});
    }
    for (const char* step : {"suspected", "quorum", "proposed", "committed", "serving"}) {
      why.steps.push_back({step, Micros(random.below(50'000))});
    }
    archive.record(std::move(event));
  }
  archive.settle();
  EXPECT_EQ(archive.count(), 2000U);
  std::size_t stored = 0;
  for (const auto& [name, entry] : archive.keys) {
    EXPECT_LE(entry.value.size(), name == head_key(Log::kFailovers) ? 8192U : 65536U) << name;
    stored += entry.value.size();
  }
  EXPECT_LT(stored * 50, limits.stored_bytes);
  EXPECT_LT(archive.keys.size() * 50, limits.pages);
  EXPECT_LT(archive.bytes_written, 8 * stored);
}

}  // namespace
}  // namespace redoubt::history
