#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "common/base/result.h"

namespace redoubt::net {

struct Address {
  std::string host;  // A name, or an IPv4 or IPv6 address without brackets.
  std::uint16_t port = 0;

  auto operator<=>(const Address&) const = default;
};

// Whether the text could be a host name or an IP address. Such text is safe in an event's payload.
bool is_host(std::string_view text);
std::optional<std::uint16_t> parse_port(std::string_view text);  // From 1 to 65535.
// Nothing unless they make an address.
std::optional<Address> address_from(std::string_view host, std::string_view port);
// "host:port" or "[v6]:port".
Result<Address> parse_address(std::string_view text);
std::string to_string(const Address& address);
bool is_loopback(const Address& address);

}  // namespace redoubt::net
