// What the fleet has against a change to the settings of a host that serves.
#pragma once

#include <string>
#include <vector>

#include "cli/host/installation.h"

namespace redoubt::cli {

bool needs_restart(const setup::HostSettings& before, const setup::HostSettings& wanted);

// A sentence for each harm that the change may do. Fails if it must not be made even by force.
Result<std::vector<std::string>, Failure> harms_of_update(const Installation& installation,
                                                          const setup::HostSettings& wanted);

}  // namespace redoubt::cli
