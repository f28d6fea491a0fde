// The CLIENT subcommands that set a connection's modes. Some clients send them to every server, sentinels included.
// A sentinel has no keys and evicts no client, so tracking and NO-EVICT only have to be checked and remembered.
#pragma once

#include "sentinel/clients/client_service.h"

namespace redoubt::sentinel {

Status client_tracking(const Call& call);
Status client_caching(const Call& call);
Status client_getredir(const Call& call);
Status client_trackinginfo(const Call& call);
Status client_no_evict(const Call& call);
Status client_reply(const Call& call);

}  // namespace redoubt::sentinel
