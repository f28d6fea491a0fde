// Where nodes and sentinels run.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "common/net/address.h"
#include "common/topology/record.h"

namespace redoubt::topology {

// What a node or a sentinel says of its machine.
struct Site {
  std::string host;          // Empty unless it was given one: see host_of().
  std::string zone;          // Empty if it was given none.
  std::uint64_t memory = 0;  // The machine's, in bytes. 0 if that is not known.
  bool announces = false;    // It seeks out the sentinels by itself, which offers it for the fleet to place.
  UnknownFields unknown;

  bool operator==(const Site&) const = default;
};
REDOUBT_RECORD(Site, host, zone, memory, announces, unknown)

inline const std::string& host_of(const std::optional<Site>& site, const net::Address& address) {
  return site && !site->host.empty() ? site->host : address.host;
}

inline std::string_view zone_of(const std::optional<Site>& site) {
  return site ? std::string_view(site->zone) : std::string_view();
}

// What an operator has said of a host. A host with neither mark has no row.
struct HostMark {
  std::string name;
  bool drained = false;      // Nothing is placed on it.
  bool maintenance = false;  // What is down there is expected back, and is not replaced. It is given nothing new.
  UnknownFields unknown;

  bool operator==(const HostMark&) const = default;
};
REDOUBT_RECORD(HostMark, name, drained, maintenance, unknown)

}  // namespace redoubt::topology
