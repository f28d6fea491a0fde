#include "server/engine/node_facts.h"

#include "common/config/settings.h"

namespace redoubt::server {

NodeFacts::NodeFacts(config::Settings& settings, std::string run) : run_id(std::move(run)) {
  settings.add({.name = "dir",
                .value = config::text(dir),
                .help = "The directory for the node's files; it is created if need be.",
                .startup_only = true,
                .is_protected = true});
  settings.add({.name = "databases",
                .value = config::integer(databases, 1, 65536),
                .help = "How many numbered databases there are.",
                .startup_only = true});
  settings.add({.name = "proto-max-bulk-len",
                .value = config::bytes(max_bulk_bytes, 1 << 20, UINT32_MAX),
                .help = "The largest argument, and so the largest string."});
  settings.add({.name = "port",
                .value = config::integer(port, 0, 65535),
                .help = "The TCP port to listen on without TLS; 0 means none.",
                .startup_only = true});
}

}  // namespace redoubt::server
