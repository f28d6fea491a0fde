// What the commands that list the history share: their filters, and the notice that older entries are missing.
#pragma once

#include "cli/framework/session.h"

namespace redoubt::cli {

// --group, `kind`, --actor, --since, --until and --limit.
std::vector<Option> history_options(Option kind, std::string_view limit_help = "How many to show. The default is 20.");
// `path`, with the filters that were given.
Result<std::string, Failure> filtered_path(const Session& session, std::string path);
std::size_t history_limit(const Session& session, std::int64_t fallback = 20);

// Newest first. If it comes to the end of a history that lacks older entries, it says so on standard error.
Result<json::array, Failure> list_history(const Session& session, const std::string& path, std::size_t most);
Outcome show_history(const Session& session, const std::string& path, const std::vector<Column>& columns,
                     std::size_t most);
// " (90 times since ...)", or nothing for an entry that was not repeated.
std::string repeats_of(const json::value& entry);

}  // namespace redoubt::cli
