#include "cli/commands/history_lists.h"

#include <algorithm>

#include "cli/commands/durations.h"
#include "cli/commands/moment.h"
#include "common/base/text.h"

namespace redoubt::cli {
namespace {

// A moment, or an age without its "ago", or a day.
std::optional<UnixMillis> parse_bound(const std::string& text, UnixMillis now) {
  if (const std::optional<Millis> age = parse_duration(text)) return std::max(now - *age, UnixMillis());
  for (const std::string& form : {text, text + " 00:00"}) {
    if (const Result<UnixMillis> moment = parse_moment(form, now, absl::LocalTimeZone())) return *moment;
  }
  return std::nullopt;
}

// An older daemon gives none of the fields that this is asked for.
const json::value* given_in(const json::value& object, std::string_view name) {
  const json::value* value = object.as_object().if_contains(name);
  return value != nullptr && !value->is_null() ? value : nullptr;
}

void note_missing_entries(const json::value& last_page) {
  if (!last_page.at("next_cursor").is_null()) return;
  if (const json::value* why = given_in(last_page, "unreadable")) {
    fmt::print(stderr, "Older entries cannot be read now: {}.\n", escape_controls(text_of(*why)));
  } else if (const json::value* until = given_in(last_page, "dropped_until")) {
    fmt::print(stderr, "Some entries from {} or earlier have been dropped.\n", as_time(*until));
  }
}

}  // namespace

std::vector<Option> history_options(Option kind, std::string_view limit_help) {
  return {text("--group", "Only those of this group, which may have been deleted."),
          std::move(kind),
          text("--actor", "Only those that this token asked for."),
          text("--since", "Only those from this time on: an age such as 90m or 7d, or \"2026-03-01 14:30\"."),
          text("--until", "Only those up to this time."),
          integer("--limit", limit_help)};
}

Result<std::string, Failure> filtered_path(const Session& session, std::string path) {
  for (const std::string_view option : {"--group", "--kind", "--actor"}) {
    const std::string value = session.arguments.text(option);
    if (!value.empty()) path = with_query(path, option.substr(2), value);
  }
  for (const std::string_view option : {"--since", "--until"}) {
    if (!session.arguments.has(option)) continue;
    const std::optional<UnixMillis> time = parse_bound(session.arguments.text(option), wall_now());
    if (!time) {
      return Failure(Exit::kUsage, fmt::format("{} takes an age such as 90m or 7d, or a local time such as "
                                               "2026-03-01 or \"2026-03-01 14:30\"",
                                               option));
    }
    path = with_query(path, option.substr(2), std::to_string(count_of(*time)));
  }
  return path;
}

std::size_t history_limit(const Session& session, std::int64_t fallback) {
  return static_cast<std::size_t>(session.arguments.integer("--limit").value_or(fallback));
}

Result<json::array, Failure> list_history(const Session& session, const std::string& path, std::size_t most) {
  return session.api.list(path, most, note_missing_entries);
}

Outcome show_history(const Session& session, const std::string& path, const std::vector<Column>& columns,
                     std::size_t most) {
  const std::string filtered = TRY(filtered_path(session, path));
  session.show(TRY(list_history(session, filtered, most)),
               [&](const json::value& items) { print_table(items.as_array(), columns); });
  return {};
}

std::string repeats_of(const json::value& entry) {
  const json::value* count = given_in(entry, "count");
  return count == nullptr ? "" : fmt::format(" ({} times since {})", text_of(*count), as_time(entry.at("first_at")));
}

}  // namespace redoubt::cli
