// `group config` and `cluster config`.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/framework/session.h"

namespace redoubt::cli {

inline const Option kSettings = texts("settings", "NAME=VALUE");
inline const Option kUnset = texts("--unset", "A setting to remove, so that each node returns to its file's value.");
inline const Option kForceSettings = flag("--force", "Even if keys would be evicted or writes refused.");

// What an answer about settings shows as stored. Null for stock servers, and from a daemon that stores none.
const json::object* stored_in(const json::value& shown);
// For such an answer, the sentence which says that the settings will not last.
std::optional<std::string> why_not_lasting(const json::value& shown);
// From words like NAME=VALUE.
Result<json::object, Failure> read_settings(const std::vector<std::string>& pairs);
// Shows the settings at `path`, or changes them.
Outcome configure_nodes(const Session& session, const std::string& path);

}  // namespace redoubt::cli
