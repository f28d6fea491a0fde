#pragma once

#include "common/base/time.h"
#include "common/net/address.h"
#include "common/net/hosts.h"

namespace redoubt::sentinel {

// How long a member must have answered at `to` before its address changes. A name usually follows its owner, once
// the caches have expired, and is worth keeping.
inline Seconds patience_before_move(const net::Address& from, const net::Address& to) {
  const bool loses_name = from.port == to.port && !net::is_numeric(from.host) && net::is_numeric(to.host);
  return Seconds(loses_name ? 60 : 0);
}

}  // namespace redoubt::sentinel
