#pragma once

#include <cstdint>

#include "common/config/settings.h"

namespace redoubt::server {

class Server;

// A setting that takes a size, or a percentage of maxmemory such as "5%". `bytes` then follows it, a tick behind.
config::Binding bytes_or_share(Server& server, std::int64_t& bytes);

}  // namespace redoubt::server
