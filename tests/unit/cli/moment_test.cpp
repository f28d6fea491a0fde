#include "cli/commands/moment.h"

#include <gtest/gtest.h>

#include "cli/commands/durations.h"
#include "common/topology/backup_changes.h"

namespace redoubt::cli {
namespace {

using namespace std::chrono_literals;

// In 2027 its clocks skip 02:00 to 03:00 on 28 March, and repeat that hour on 31 October.
absl::TimeZone berlin() {
  absl::TimeZone zone;
  EXPECT_TRUE(absl::LoadTimeZone("Europe/Berlin", &zone));
  return zone;
}

UnixMillis instant(const std::string& text) {
  absl::Time time;
  EXPECT_TRUE(absl::ParseTime(absl::RFC3339_full, text, &time, nullptr)) << text;
  return unix_millis(absl::ToUnixMillis(time));
}

// The moment in UTC, or the refusal.
std::string in_berlin(std::string_view text, const std::string& now = "2027-03-01T15:00:00+01:00") {
  const Result<UnixMillis> moment = parse_moment(text, instant(now), berlin());
  return moment ? topology::utc_text(*moment) : moment.error().message;
}

TEST(Moment, ATimeOfDayIsTheLatestSuchOne) {
  EXPECT_EQ(in_berlin("14:02"), "2027-03-01 13:02:00.000 UTC");
  EXPECT_EQ(in_berlin(" 9:05:30.250 "), "2027-03-01 08:05:30.250 UTC");
  EXPECT_EQ(in_berlin("15:00"), "2027-03-01 14:00:00.000 UTC");
  EXPECT_EQ(in_berlin("15:00:00.001"), "2027-02-28 14:00:00.001 UTC");
  EXPECT_EQ(in_berlin("13:59 UTC"), "2027-03-01 13:59:00.000 UTC");
  EXPECT_EQ(in_berlin("14:02Z"), "2027-02-28 14:02:00.000 UTC");
  EXPECT_EQ(in_berlin("00:30+11:00"), "2027-03-01 13:30:00.000 UTC");
}

TEST(Moment, YesterdayKeepsItsOwnOffset) {
  EXPECT_EQ(in_berlin("14:02", "2027-03-28T12:00:00+02:00"), "2027-03-27 13:02:00.000 UTC");
  EXPECT_EQ(in_berlin("02:30", "2027-03-28T01:45:00+01:00"), "2027-03-27 01:30:00.000 UTC");
}

TEST(Moment, OneMomentHasManySpellings) {
  for (const char* text : {"2027-03-01 14:02", "2027-03-01T14:02:00", "2027-03-01T13:02:00Z", "2027-03-01t13:02:00z",
                           "2027-03-01T08:02:00-05:00", "2027-03-01 14:02 +0100", "2027-03-01 13:02:00.000 UTC",
                           "2027-03-01 13:02:00.0009Z", "58m ago", "0h58m ago", "1803906120000"}) {
    EXPECT_EQ(in_berlin(text), "2027-03-01 13:02:00.000 UTC") << text;
  }
}

TEST(Moment, ATimeThatTheClocksSkipOrRepeatNeedsAnOffset) {
  const std::string skipped =
      "the clocks here skipped 2027-03-28 02:30: give another time, or add an offset such as +02:00";
  EXPECT_EQ(in_berlin("2027-03-28 02:30"), skipped);
  EXPECT_EQ(in_berlin("02:30", "2027-03-28T12:00:00+02:00"), skipped);
  EXPECT_EQ(in_berlin("2027-03-28 02:30+01:00"), "2027-03-28 01:30:00.000 UTC");

  const std::string repeated =
      R"(the clocks here show that time twice: give "2027-10-31 02:30:00+02:00" for the first, )"
      R"(or "2027-10-31 02:30:00+01:00" for the second)";
  EXPECT_EQ(in_berlin("2027-10-31 02:30"), repeated);
  EXPECT_EQ(in_berlin("02:30", "2027-10-31T12:00:00+01:00"), repeated);
  EXPECT_EQ(in_berlin("2027-10-31 02:30:00+02:00"), "2027-10-31 00:30:00.000 UTC");
  EXPECT_EQ(in_berlin("2027-10-31 02:30:00+01:00"), "2027-10-31 01:30:00.000 UTC");
}

TEST(Moment, RefusesWhatItWouldHaveToGuess) {
  for (const char* text : {"", "noon", "25:00", "14:60", "2027-02-30 14:02", "2027-03-01", "14:02 CET", "2:02pm", "10m",
                           "ago", "10 ago", "-5m ago", "inf ago", "infinite-past"}) {
    EXPECT_NE(in_berlin(text).find("is not a time"), std::string::npos) << text << ": " << in_berlin(text);
  }
  for (const char* text : {"1402", "1803906120", "1803906120000000", "27-03-01 14:02", "-1"}) {
    EXPECT_NE(in_berlin(text).find("is not between"), std::string::npos) << text << ": " << in_berlin(text);
  }
}

TEST(Moment, IsShownInBothZones) {
  EXPECT_EQ(describe_moment(instant("2027-07-01T12:02:30.25Z"), berlin()),
            "2027-07-01 14:02:30.250 CEST (+02:00), which is 2027-07-01 12:02:30.250 UTC");
}

TEST(Duration, ReadsWhatItWrites) {
  const std::pair<const char*, Millis> cases[] = {{"0s", 0ms},      {"500ms", 500ms}, {"1.5s", 1500ms},
                                                  {"1h30m", 90min}, {"7d", 7 * 24h},  {"1d12h", 36h}};
  for (const auto& [text, length] : cases) {
    EXPECT_EQ(parse_duration(text), length) << text;
    EXPECT_EQ(duration_text(length), text);
  }
  for (const char* text : {"", "6", "d", "1w", "-1h", "1d-1h", "1h1d", "inf", "9223372036854775807d"}) {
    EXPECT_EQ(parse_duration(text), std::nullopt) << text;
  }
}

}  // namespace
}  // namespace redoubt::cli
