// Who may use what is closed to clients by default, whatever their ACL allows.
#pragma once

#include "common/config/settings.h"
#include "common/net/address.h"

namespace redoubt::config {

enum class Trust { kNobody, kEveryone, kLoopback };

inline Binding trust(Trust& variable) { return choice(variable, {"no", "yes", "local"}); }

inline bool trusts(Trust trust, const net::Address& client) {
  return trust == Trust::kEveryone || (trust == Trust::kLoopback && net::is_loopback(client));
}

}  // namespace redoubt::config
