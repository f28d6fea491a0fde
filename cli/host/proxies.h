// Which proxies a host runs, and on which ports.
#pragma once

#include <string>
#include <vector>

#include "common/setup/host_directory.h"

namespace redoubt::cli {

// Each choice is NAME or NAME=PORT. A name with no port keeps the one that it has in `settings`, or gets a free one.
Result<std::vector<setup::HostProxy>> choose_proxies(const std::vector<std::string>& choices,
                                                     const setup::HostSettings& settings);
Status check_proxy_ports(const setup::HostSettings& settings);
// The names of those that must stop. Their clients' connections close, so no other change restarts a proxy.
std::vector<std::string> outdated_proxies(const setup::HostSettings& before, const setup::HostSettings& wanted);

}  // namespace redoubt::cli
