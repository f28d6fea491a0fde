// What the routes that list a log have in common: their filters and their pages.
#pragma once

#include "clusterd/api/call.h"
#include "clusterd/history/history_reader.h"

namespace redoubt::clusterd {

// The query parameters group, kind, actor, since and until, followed by `more`.
std::vector<Field> history_filters(Field kind, std::initializer_list<Field> more = {});
Schema history_page(Schema item);
// Adds what add_repeats() does.
Schema with_repeats(const Schema& item);

Result<HistoryQuery, Problem> read_history_query(const Call& call, history::Log log);

using ShowEntry = std::function<Result<json::object>(const history::Entry&)>;
void reply_history(Call& call, const HistoryAnswer& answer, const ShowEntry& show);
// Answers with the one entry that the search found, or with `missing`.
void reply_entry(Call& call, const HistoryAnswer& answer, const ShowEntry& show, const Problem& missing);
void add_repeats(json::object& shown, const history::Entry& entry);

}  // namespace redoubt::clusterd
