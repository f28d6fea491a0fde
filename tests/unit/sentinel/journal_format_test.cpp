#include "sentinel/daemon/journal_format.h"

#include <gtest/gtest.h>

namespace redoubt::sentinel {
namespace {

constexpr std::size_t kSector = 512;
constexpr std::uint64_t kRefused = 0;

std::string promises(std::uint64_t first, std::uint64_t last) {
  std::string lines;
  for (std::uint64_t round = first; round <= last; ++round) lines += journal_line({.promised = Ballot{.round = round}});
  return lines;
}

std::string synced_up_to(std::uint64_t round) {
  return journal_opening({.id = {"id"}}, "quorum") + promises(1, round) + sync_mark();
}

std::string with_room(std::string text) { return text.append(4 * kSector, '\0'); }

std::uint64_t round_in(std::string_view text) {
  const Result<JournalContents> contents = parse_journal(text, "quorum");
  return contents ? contents->saved.promised.round : kRefused;
}

TEST(JournalFormat, ReadsUpToTheZeros) { EXPECT_EQ(round_in(with_room(synced_up_to(3) + promises(4, 5))), 5); }

TEST(JournalFormat, AnySectorsOfTheUnsyncedLinesMayBeMissing) {
  const std::string whole = with_room(synced_up_to(20) + promises(21, 70));
  const std::size_t synced = synced_up_to(20).size() - sync_mark().size();  // The mark itself is not.
  const std::size_t sectors = whole.find('\0') / kSector - synced / kSector + 1;
  ASSERT_GE(sectors, 5);
  for (unsigned lost = 1; lost < 1U << sectors; ++lost) {
    std::string torn = whole;
    for (std::size_t at = synced; at < whole.find('\0'); ++at) {
      if ((lost >> (at / kSector - synced / kSector) & 1U) != 0) torn[at] = '\0';
    }
    EXPECT_GE(round_in(torn), 20) << lost;
    EXPECT_LT(round_in(torn), 70) << lost;
  }
}

TEST(JournalFormat, DamageToAnySyncedByteIsRefused) {
  const std::string whole = with_room(synced_up_to(3));
  for (std::size_t at = whole.find('\n'); at < whole.rfind(sync_mark()); ++at) {
    for (const char wrong : {'\0', '~'}) {
      std::string damaged = whole;
      damaged[at] = wrong;
      EXPECT_EQ(round_in(damaged), kRefused) << at;
    }
  }
}

TEST(JournalFormat, AWrongByteIsNoTearEvenBelowTheLastMark) {
  std::string text = with_room(synced_up_to(3) + promises(4, 4));
  text[text.rfind("promised")] = '~';
  EXPECT_EQ(round_in(text), kRefused);
}

TEST(JournalFormat, AFileWithNoMarksMayOnlyEndEarly) {
  std::string text = "redoubt-sentinel-state 1 id quorum\n" + promises(1, 40);
  EXPECT_EQ(round_in(text), 40);
  EXPECT_EQ(round_in(text.substr(0, text.size() - 5)), 39);
  text.replace(kSector, kSector, kSector, '\0');
  EXPECT_EQ(round_in(text), kRefused);
}

// A field would make release 0.1.0 refuse the file.
TEST(JournalFormat, TheMarkIsAnEmptyRecord) { EXPECT_EQ(sync_mark(), "a3a6bf43 {}\n"); }

}  // namespace
}  // namespace redoubt::sentinel
