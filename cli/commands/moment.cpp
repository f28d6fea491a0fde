#include "cli/commands/moment.h"

#include "cli/commands/durations.h"
#include "common/base/split.h"
#include "common/base/text.h"
#include "common/topology/backup_changes.h"

namespace redoubt::cli {
namespace {

using Occurrence = absl::TimeZone::TimeInfo;

// In 1973. Unix seconds, and a time of day without its colon, are below it.
constexpr std::int64_t kEarliestMoment = 100'000'000'000;
constexpr std::int64_t kLatestMoment = 253'402'300'799'999;  // The end of the year 9999.

// Without an offset it reads as UTC, and without a date as a time of 1970-01-01.
std::optional<absl::Time> read_as(const std::string& format, const std::string& text) {
  absl::Time time;
  const bool fits = absl::ParseTime(format, text, &time, nullptr);
  return fits && time > absl::InfinitePast() && time < absl::InfiniteFuture() ? std::optional(time) : std::nullopt;
}

absl::Time latest_at_time_of_day(absl::Time time_of_day, absl::Time now) {
  return time_of_day + absl::Floor(now - time_of_day, absl::Hours(24));
}

Result<absl::Time> in_zone(absl::Time as_utc, bool has_date, absl::Time now, absl::TimeZone zone) {
  absl::CivilSecond civil = absl::ToCivilSecond(as_utc, absl::UTCTimeZone());
  const absl::Duration fraction = as_utc - absl::FromCivil(civil, absl::UTCTimeZone());
  if (!has_date) {
    const auto on = [&](absl::CivilDay day) {
      return absl::CivilSecond(day.year(), day.month(), day.day(), civil.hour(), civil.minute(), civil.second());
    };
    const absl::CivilDay today = absl::ToCivilDay(now, zone);
    civil = on(absl::FromCivil(on(today), zone) + fraction <= now ? today : today - 1);
  }
  const Occurrence found = zone.At(civil);
  if (found.kind == Occurrence::UNIQUE) return found.pre + fraction;
  if (found.kind == Occurrence::SKIPPED) {
    return error("the clocks here skipped {} {:02}:{:02}: give another time, or add an offset such as {}",
                 absl::FormatCivilTime(absl::CivilDay(civil)), civil.hour(), civil.minute(),
                 absl::FormatTime("%Ez", found.trans, zone));
  }
  const auto with_offset = [&](absl::Time time) {
    return absl::FormatTime("%Y-%m-%d %H:%M:%E*S%Ez", time + fraction, zone);
  };
  return error(R"(the clocks here show that time twice: give "{}" for the first, or "{}" for the second)",
               with_offset(found.pre), with_offset(found.post));
}

Result<absl::Time> read_moment(const std::string& text, absl::Time now, absl::TimeZone zone) {
  if (const std::optional<std::int64_t> millis = parse_integer(text)) return absl::FromUnixMillis(*millis);
  if (constexpr std::string_view kAgo = "ago"; text.ends_with(kAgo)) {
    const std::optional<Millis> age = parse_duration(trim(std::string_view(text).substr(0, text.size() - kAgo.size())));
    if (age) return now - absl::FromChrono(*age);
  }
  for (const std::string date : {"", "%Y-%m-%d ", "%Y-%m-%d%ET"}) {
    for (const char* clock : {"%H:%M", "%H:%M:%E*S"}) {
      if (const auto local = read_as(date + clock, text)) return in_zone(*local, !date.empty(), now, zone);
      for (const char* offset : {" UTC", " %Ez"}) {
        if (const auto time = read_as(date + clock + offset, text)) {
          return date.empty() ? latest_at_time_of_day(*time, now) : *time;
        }
      }
    }
  }
  return error(R"({} is not a time: write it as "14:02", "2027-03-01 14:02:30.250", "2027-03-01T14:02:00Z" or )"
               R"("10m ago", or in Unix milliseconds)",
               quote(text));
}

}  // namespace

Result<UnixMillis> parse_moment(std::string_view text, UnixMillis now, absl::TimeZone zone) {
  const absl::Time time = TRY(read_moment(std::string(trim(text)), absl::FromUnixMillis(count_of(now)), zone));
  const std::int64_t millis = absl::ToUnixMillis(time);
  if (millis >= kEarliestMoment && millis <= kLatestMoment) return unix_millis(millis);
  return error("{} is not between 1974 and 9999: a year has four digits, and a plain number is in Unix milliseconds",
               quote(text));
}

std::string describe_moment(UnixMillis moment, absl::TimeZone zone) {
  const std::string local =
      absl::FormatTime("%Y-%m-%d %H:%M:%E3S %Z (%Ez)", absl::FromUnixMillis(count_of(moment)), zone);
  return fmt::format("{}, which is {}", local, topology::utc_text(moment));
}

}  // namespace redoubt::cli
