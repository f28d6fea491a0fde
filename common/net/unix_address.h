#pragma once

#include "common/net/address.h"

namespace redoubt::net {

// Both ends of a connection through a Unix socket have its absolute path as their host and port 0, as in Redis.
inline bool is_unix_socket(const Address& address) { return address.port == 0 && address.host.starts_with('/'); }

}  // namespace redoubt::net
