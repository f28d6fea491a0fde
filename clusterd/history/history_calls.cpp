#include "clusterd/history/history_calls.h"

#include "common/base/text.h"

namespace redoubt::clusterd {
namespace {

Problem unreadable_entry(const history::Entry& entry, const Error& why) {
  return {500, fmt::format("Entry {} of the history cannot be read: {}.", entry.id, why.message)};
}

}  // namespace

std::vector<Field> history_filters(Field kind, std::initializer_list<Field> more) {
  using namespace schema;
  std::vector<Field> fields{{"group", text(), "Only those of this group, which may have been deleted."},
                            std::move(kind),
                            {"actor", text(), "Only those that this token asked for."},
                            {"since", integer(), "Only those at this time or later."},
                            {"until", integer(), "Only those at this time or earlier."}};
  fields.insert(fields.end(), more);
  return fields;
}

Schema history_page(Schema item) {
  using namespace schema;
  return page(std::move(item))
      .with({{"dropped_until", integer().nullable(),
              "Entries from this time or earlier may have been dropped. Null if none since `since` was."},
             {"unreadable", text().nullable(), "Why older entries cannot be read now, such as a lost quorum."}});
}

Schema with_repeats(const Schema& item) {
  using namespace schema;
  return item.with({optional("count", integer(2), "If it was repeated: how many times it happened, last at `at`."),
                    optional("first_at", integer(), "If it was repeated: when it first happened.")});
}

Result<HistoryQuery, Problem> read_history_query(const Call& call, history::Log log) {
  HistoryQuery query{.log = log,
                     .filter = {.group = call.text("group"), .kind = call.text("kind"), .actor = call.text("actor")},
                     .limit = call.page_size()};
  history::Filter& filter = query.filter;
  if (const std::optional<std::int64_t> since = call.integer("since")) filter.since = unix_millis(*since);
  if (const std::optional<std::int64_t> until = call.integer("until")) filter.until = unix_millis(*until);
  if (filter.until < filter.since) return invalid("until", "until must not be earlier than since.");
  filter.after = static_cast<std::uint64_t>(call.integer("after").value_or(0));
  if (const std::optional<std::string> cursor = call.text("cursor")) {
    const std::int64_t id = parse_integer(*cursor).value_or(-1);
    if (id < 0) return invalid("cursor", "cursor must be the next_cursor of an earlier page.");
    filter.before = static_cast<std::uint64_t>(id);
  }
  return query;
}

void reply_history(Call& call, const HistoryAnswer& answer, const ShowEntry& show) {
  json::array items;
  for (const history::Entry& entry : answer.entries) {
    Result<json::object> shown = show(entry);
    if (!shown) return call.fail(unreadable_entry(entry, shown.error()));
    items.push_back(shown.take());
  }
  json::object page;
  page["items"] = std::move(items);
  page["next_cursor"] = text_or_null(answer.has_more ? std::to_string(answer.entries.back().id) : "");
  page["dropped_until"] = answer.dropped_until ? json::value(count_of(*answer.dropped_until)) : json::value();
  page["unreadable"] = text_or_null(answer.failure ? printable(answer.failure->message) : "");
  call.reply(std::move(page));
}

void reply_entry(Call& call, const HistoryAnswer& answer, const ShowEntry& show, const Problem& missing) {
  if (!answer.entries.empty()) {
    Result<json::object> shown = show(answer.entries.front());
    return shown ? call.reply(shown.take()) : call.fail(unreadable_entry(answer.entries.front(), shown.error()));
  }
  if (!answer.failure) return call.fail(missing);
  call.fail(unavailable(fmt::format("The older history cannot be read: {}.", printable(answer.failure->message))));
}

void add_repeats(json::object& shown, const history::Entry& entry) {
  if (entry.count < 2) return;
  shown["count"] = entry.count;
  shown["first_at"] = count_of(entry.first_at.value_or(entry.at));
}

}  // namespace redoubt::clusterd
