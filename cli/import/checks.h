// The steps of `redoubt import` that only look: at the source, at the copy under way, and at both sides.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "cli/framework/session.h"

namespace redoubt::cli {

// The API's inspection, with `foreign_keys` added.
Result<json::object, Failure> survey_source(const Session& session, const json::object& source);
void print_survey(const json::value& survey);
// Fails if the survey found something that stops an import.
Outcome check_survey(const json::object& survey, bool leaves_behind);

// Returns once each of the groups follows its source.
Outcome await_copy(const Session& session, const std::vector<std::string>& groups);
// Up to about `most` keys of each group.
Outcome compare_sides(const Session& session, const std::vector<std::string>& groups, std::int64_t most);

}  // namespace redoubt::cli
