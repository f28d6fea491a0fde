// Naming an outside source on the command line, and showing how a group stands with one.
#pragma once

#include <string>
#include <vector>

#include "cli/framework/session.h"

namespace redoubt::cli {

std::vector<Option> source_options();
bool names_a_source(const Arguments& arguments);
// From the REDOUBT_SOURCE_* variables.
void add_source_login(json::object& source);
// The API's `source`. Unless it is given by address, its name defaults to `name`.
Result<json::object, Failure> read_source(const Arguments& arguments, const std::string& name);

// Whether that array of `holder` has `item`. An older daemon may lack the array.
bool lists(const json::value& holder, std::string_view array, const json::value& item);

// A line for each of a group's source, former source and standbys.
void print_sources(const json::value& group);
// The reply to a cut-over.
void print_cutover(const json::value& follower);

}  // namespace redoubt::cli
