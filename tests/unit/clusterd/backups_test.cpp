#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "clusterd/backups/moments.h"
#include "clusterd/backups/pager.h"
#include "clusterd/backups/retention.h"
#include "common/base/random.h"

namespace redoubt::clusterd::backups {
namespace {

using Kind = backup::Record::Kind;
using testing::ElementsAre;
using testing::HasSubstr;
using topology::ReplOffset;

const SlotSet kLowSlots = SlotSet::range(0, 99);
const SlotSet kHighSlots = SlotSet::all() - kLowSlots;

struct Shelf {
  explicit Shelf(bool is_cluster) : archive{.subject = {"id", "shop", is_cluster}} {}
  std::string new_id() { return fmt::format("{:06}", ++ids); }

  Archive archive;
  std::map<std::string, std::string> objects;  // A snapshot holds the stream up to its place.
  int ids = 0;
};

// A group whose data is its stream, one letter for each write, with the daemon's pager behind it.
class TappedGroup {
 public:
  TappedGroup(Shelf& shelf, const std::string& name, const SlotSet& slots, std::int64_t now)
      : shelf_(shelf), claims_{{name}, shelf.archive.subject.cluster(), {}, slots} {
    restart_daemon(now, false);
  }

  void write(std::int64_t now, char letter = 'w') {
    writes_.emplace_back(now, letter);
    send(writes_.size() - 1);
  }

  void claim(std::int64_t now, std::uint64_t handoff, const SlotSet& owned, const SlotSet& arrived = {}) {
    claims_.handoff = topology::Version{handoff};
    claims_.owned = owned;
    claims_.arrived = arrived;
    tell(Kind::kTime, now);
    ASSERT_TRUE(pager_->on_record({Kind::kClaims, backup::encode(claims_)}));
  }

  void confirm(std::int64_t through) {
    tell(Kind::kKept, through);
    store(pager_->cut(false));
  }

  void snapshot(std::int64_t now) {
    Manifest manifest{.subject = shelf_.archive.subject, .id = shelf_.new_id()};
    manifest.snapshots = {{snapshot_name(manifest, 0), 0, opening(now, writes_.size())}};
    shelf_.objects[manifest.snapshots[0].object] = data_at(now);
    shelf_.archive.manifests[manifest.id] = std::make_shared<Manifest>(manifest);
    pager_->on_snapshot(manifest.snapshots[0].opening.place);
  }

  // The new primary has the first `kept` writes.
  void fail_over(std::int64_t now, std::size_t kept) {
    store(pager_->cut(true));
    writes_.resize(kept);
    branch_ = {std::exchange(stream_, shelf_.new_id()), ReplOffset{kept}};
    reopen(now, true);
  }

  void restart_daemon(std::int64_t now, bool can_resume) {
    pager_.emplace(shelf_.archive.subject, claims_.group, shelf_.archive.newest_page_of(claims_.group), true,
                   [this] { return shelf_.new_id(); });
    reopen(now, can_resume);
  }

  std::string data_at(std::int64_t at) const {
    std::string data;
    for (const auto& [time, letter] : writes_) data += time <= at ? std::string(1, letter) : "";
    return data;
  }

  std::size_t size() const { return writes_.size(); }
  bool needs_base() const { return pager_->needs_base(); }

 private:
  backup::TapOpening opening(std::int64_t now, std::size_t offset) const {
    return {.place = {stream_, ReplOffset{offset}}, .at = unix_millis(now), .claims = claims_, .keys = writes_.size()};
  }

  void reopen(std::int64_t now, bool can_resume) {
    const std::optional<backup::StreamPlace> asked = pager_->resume_point();
    const bool resumes = can_resume && asked && (asked->stream == stream_ || asked->stream == branch_->stream);
    const std::size_t shared = resumes && asked->stream != stream_ ? number(branch_->offset) : writes_.size();
    const std::size_t offset = resumes ? std::min(number(asked->offset), shared) : writes_.size();
    backup::TapOpening answer = opening(now, offset);
    answer.branch = branch_;
    answer.resumes = resumes;
    pager_->on_opening(answer);
    for (std::size_t i = offset; i < writes_.size(); ++i) send(i);
  }

  void send(std::size_t write) {
    tell(Kind::kTime, writes_[write].first);
    ASSERT_TRUE(pager_->on_record({Kind::kBytes, std::string_view(&writes_[write].second, 1)}));
  }

  void tell(Kind kind, std::int64_t time) {
    ASSERT_TRUE(pager_->on_record({kind, {reinterpret_cast<const char*>(&time), sizeof time}}));
  }

  void store(const std::optional<Cut>& cut) {
    if (!cut) return;
    if (!cut->segment.empty()) shelf_.objects[segment_name(cut->page, cut->page.segments.size() - 1)] = cut->segment;
    shelf_.archive.pages[cut->page.id] = std::make_shared<Page>(decode_entry<Page>(encode_entry(cut->page)).take());
  }

  Shelf& shelf_;
  backup::Claims claims_;
  std::string stream_ = shelf_.new_id();
  std::optional<backup::StreamPlace> branch_;
  std::vector<std::pair<std::int64_t, char>> writes_;
  std::optional<Pager> pager_;
};

std::string rebuilt(const Shelf& shelf, const Piece& piece, UnixMillis at) {
  std::string data = piece.snapshot.object.empty() ? "" : shelf.objects.at(piece.snapshot.object);
  for (const Slice& slice : piece.slices) {
    SliceCutter cutter(slice, at);
    std::string_view records = shelf.objects.at(slice.object);
    while (const auto record = backup::take_record(records).take()) data += cutter.take(*record);
    if (cutter.has_passed_the_moment()) break;
  }
  return data;
}

// The data of each piece, after its slots.
std::vector<std::string> restored(const Shelf& shelf, std::int64_t at) {
  const Result<RestorePlan> plan = plan_for_moment(shelf.archive, unix_millis(at));
  if (!plan) return {plan.error().message};
  std::vector<std::string> pieces;
  for (const Piece& piece : plan->pieces)
    pieces.push_back(to_string(piece.slots) + " " + rebuilt(shelf, piece, plan->at));
  std::ranges::sort(pieces);
  return pieces;
}

Span span(std::int64_t from, std::int64_t to) { return {unix_millis(from), unix_millis(to)}; }

void prune_before(Shelf& shelf, std::int64_t cutoff, const std::set<std::string>& open = {}) {
  const Archive before = shelf.archive;
  const Pruning pruning = plan_pruning(before, unix_millis(cutoff), open);
  for (const Manifest* manifest : pruning.manifests) shelf.archive.manifests.erase(manifest->id);
  for (const Page* page : pruning.pages) shelf.archive.pages.erase(page->id);
}

TEST(Moments, AnyHistoryRestoresExactlyAndPruningKeepsEveryLaterMoment) {
  for (std::uint64_t seed = 1; seed <= 150; ++seed) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    Random dice(seed);
    Shelf shelf(false);
    std::int64_t now = 1000;
    TappedGroup group(shelf, "shop", SlotSet::all(), now);
    bool had_gap = false;
    group.snapshot(now);
    group.confirm(now);
    for (int step = 0; step < 80; ++step) {
      const std::uint64_t event = dice.below(20);
      ++now;
      if (event < 10) group.write(now, static_cast<char>('a' + dice.below(26)));
      if (event >= 10 && event < 16) group.confirm(now);
      if (event == 16 || group.needs_base()) group.snapshot(now);
      if (event == 17) group.fail_over(now, group.size());
      if (event == 17) group.confirm(now);
      if (event == 18) group.restart_daemon(now, true);
      if (event == 19 && seed % 2 == 0) group.restart_daemon(now, false);
      had_gap |= event == 19 && seed % 2 == 0;
    }
    group.snapshot(++now);
    group.confirm(now);
    const std::vector<Span> spans = restorable_spans(shelf.archive);
    EXPECT_TRUE(had_gap || spans == std::vector{span(1000, now)});
    const std::int64_t cutoff = 1000 + static_cast<std::int64_t>(dice.below(80));
    for (const std::int64_t first : {std::int64_t{1000}, cutoff}) {
      prune_before(shelf, first);
      for (std::int64_t at = first; at <= now; ++at) {
        if (nearest_moment(spans, unix_millis(at)) != unix_millis(at)) continue;
        ASSERT_THAT(restored(shelf, at), ElementsAre("0-16383 " + group.data_at(at))) << "at " << at;
      }
    }
  }
}

TEST(Moments, WritesThatAFailoverLostAreInNoLaterRestore) {
  Shelf shelf(false);
  TappedGroup group(shelf, "shop", SlotSet::all(), 10);
  group.snapshot(10);
  group.write(11, 'a');
  group.confirm(11);
  group.write(12, 'x');
  group.snapshot(13);
  group.confirm(14);
  group.fail_over(15, 1);
  group.write(16, 'b');
  group.confirm(17);
  EXPECT_THAT(restored(shelf, 12), ElementsAre("0-16383 a"));
  EXPECT_THAT(restored(shelf, 17), ElementsAre("0-16383 ab"));
}

TEST(Moments, ASlotComesFromOneGroupAtEveryStepOfItsMove) {
  for (const bool target_hears_first : {true, false}) {
    Shelf shelf(true);
    TappedGroup source(shelf, "a", SlotSet::all(), 10);
    TappedGroup target(shelf, "b", {}, 10);
    source.snapshot(10);
    source.write(11, 's');
    target.write(12, 't');
    target.claim(20, 0, {}, kLowSlots);
    source.claim(target_hears_first ? 40 : 30, 7, kHighSlots);
    target.claim(target_hears_first ? 30 : 40, 7, kLowSlots);
    source.confirm(50);
    target.confirm(50);
    EXPECT_THAT(restorable_spans(shelf.archive), ElementsAre(span(10, 50)));
    for (const std::int64_t at : {12, 20, 29}) EXPECT_THAT(restored(shelf, at), ElementsAre("0-16383 s"));
    for (const std::int64_t at : {30, 39, 40}) EXPECT_THAT(restored(shelf, at), ElementsAre("0-99 t", "100-16383 s"));
  }
}

TEST(Moments, NoneIsOfferedAtWhichSkewedClocksLeaveASlotWithoutAGroup) {
  Shelf shelf(true);
  TappedGroup source(shelf, "a", SlotSet::all(), 10);
  TappedGroup target(shelf, "b", {}, 10);
  source.snapshot(10);
  source.claim(20, 7, kHighSlots);
  target.claim(25, 0, {}, kLowSlots);
  source.confirm(50);
  target.confirm(40);
  EXPECT_THAT(restorable_spans(shelf.archive), ElementsAre(span(10, 19), span(25, 40)));
  EXPECT_THAT(restored(shelf, 24), ElementsAre(HasSubstr("the nearest moment that can be is 1970-01-01 00:00:00.025")));
}

TEST(Moments, ADamagedSegmentCostsTheTimeUntilTheNextSnapshot) {
  Shelf shelf(false);
  TappedGroup group(shelf, "shop", SlotSet::all(), 10);
  for (std::int64_t now = 10; now < 20; ++now) {
    group.write(now);
    if (now == 10 || now == 17) group.snapshot(now);
    group.confirm(now);
  }
  const Page& second = *std::next(shelf.archive.pages.begin())->second;
  shelf.archive.damage[segment_name(second, 2)] = "it is damaged";
  EXPECT_THAT(restorable_spans(shelf.archive), ElementsAre(span(10, 12), span(17, 19)));
  EXPECT_THAT(restored(shelf, 14), ElementsAre(HasSubstr("it is damaged")));
}

TEST(Pruning, RemovesWhatNoKeptMomentNeedsAndNeverTheLastGoodBackup) {
  Shelf shelf(false);
  TappedGroup group(shelf, "shop", SlotSet::all(), 10);
  for (std::int64_t now = 10; now < 50; ++now) {
    group.write(now);
    if (now % 10 == 0) group.snapshot(now);
    group.confirm(now);
  }
  shelf.archive.faults = {"an entry cannot be read"};
  prune_before(shelf, 25);
  EXPECT_THAT(restorable_spans(shelf.archive), ElementsAre(span(10, 49)));
  shelf.archive.faults.clear();
  prune_before(shelf, 25);
  EXPECT_THAT(restorable_spans(shelf.archive), ElementsAre(span(20, 49)));
  shelf.archive.damage[shelf.archive.newest_good_backup()->snapshots[0].object] = "it is damaged";
  prune_before(shelf, 1000);
  EXPECT_EQ(shelf.archive.newest_good_backup()->at(), unix_millis(30));
  EXPECT_THAT(restored(shelf, 49), ElementsAre("0-16383 " + group.data_at(49)));
}

TEST(Pager, AClockThatGoesFarBackBeginsTheStreamAnew) {
  Pager pager({}, {"shop"}, nullptr, false, [] { return "page"; });
  pager.on_opening({.place = {"stream"}, .at = unix_millis(100'000)});
  const std::int64_t earlier = 90'000;
  EXPECT_FALSE(pager.on_record({Kind::kKept, {reinterpret_cast<const char*>(&earlier), sizeof earlier}}));
  EXPECT_EQ(pager.resume_point(), std::nullopt);
}

}  // namespace
}  // namespace redoubt::clusterd::backups
