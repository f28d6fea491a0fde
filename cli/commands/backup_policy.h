// The `backup` setting of a group or a cluster, on the command line.
#pragma once

#include <string>
#include <vector>

#include "cli/framework/session.h"

namespace redoubt::cli {

std::vector<Option> backup_policy_options();
// Gives `body` its `backup` field, if any of those options was given.
Outcome add_backup_policy(const Arguments& arguments, json::object& body);
// Stopping the backups, or keeping them for another time, is worth a question.
Risk backup_policy_risk(const Arguments& arguments);

// Of a group or a cluster as the API shows it. Null if it has none, or the daemon is too old to say.
const json::value* backup_policy_of(const json::value& whole);
// "every 6h, kept for 7d, continuous"
std::string describe_backup_policy(const json::value& policy);

}  // namespace redoubt::cli
