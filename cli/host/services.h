// This host's units, through systemctl.
#pragma once

#include "common/setup/host_directory.h"

namespace redoubt::cli {

// Also shows that there is a service manager, and that it takes this user's orders.
Status reload_units();
// Enables and starts them, and waits until they are ready. Those that run go on, unless `restart`.
Status start_services(const setup::HostSettings& settings, bool restart);
// The same for its proxies, once the outdated ones have stopped.
Status start_proxies(const setup::HostRecord& record);

}  // namespace redoubt::cli
