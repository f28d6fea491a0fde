// A group's settings on the command line, all from the table in common/topology/setting_table.h.
#pragma once

#include <string>
#include <vector>

#include "cli/framework/session.h"

namespace redoubt::cli {

// The flags of `group create` and of `group set`, such as --down-after-ms for down_after_ms.
std::vector<Option> initial_setting_options();
std::vector<Option> changed_setting_options();

// ", quorum 2, down after 1000 ms" and so on, for a group as the API shows it.
std::string describe_settings(const json::value& group);

}  // namespace redoubt::cli
