// The daemons' settings. Each of the operator's files in /etc/redoubt includes a generated one of the same name in
// /etc/redoubt/host, so that the two never write over each other. So do the proxies', in /etc/redoubt-proxy.
#pragma once

#include <string>
#include <vector>

#include "cli/framework/local_host.h"

namespace redoubt::cli {

// Refuses files that are missing or unreadable, or that keep data where the units do not.
Status check_config_files(const Folders& folders);
// Yields a sentence for each thing of the operator's that it has overridden, replaced or left alone.
Result<std::vector<std::string>> write_config_files(const Folders& folders, const setup::HostRecord& record);

}  // namespace redoubt::cli
