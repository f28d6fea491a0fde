// A host's settings, from the command line and from what the machine has.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/framework/command.h"
#include "common/setup/host_directory.h"

namespace redoubt::cli {

std::vector<Option> host_options();
bool names_proxies(const Arguments& arguments);

// `settings` with whatever the options give in place of its own.
Result<setup::HostSettings, Failure> with_options(setup::HostSettings settings, const Arguments& arguments);
// The address by which this machine reaches `member`, or else its only one.
Result<std::string, Failure> choose_address(const std::optional<net::Address>& member);
// What the nodes may use together. A replica holds its old data while it loads a full copy.
std::int64_t memory_for_nodes();
// `preferred` if it is not 0 and fits, and otherwise a safe share of the machine's memory.
std::int64_t choose_node_memory(std::int64_t nodes, std::int64_t preferred);

}  // namespace redoubt::cli
