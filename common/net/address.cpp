#include "common/net/address.h"

#include "common/base/text.h"
#include "common/net/unix_address.h"

namespace redoubt::net {

bool is_host(std::string_view text) {
  constexpr std::string_view kAllowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-_:%";
  return !text.empty() && text.size() < 256 && text.find_first_not_of(kAllowed) == std::string_view::npos;
}

std::optional<std::uint16_t> parse_port(std::string_view text) {
  const std::int64_t number = parse_integer(text).value_or(0);
  if (number < 1 || number > UINT16_MAX) return std::nullopt;
  return static_cast<std::uint16_t>(number);
}

std::optional<Address> address_from(std::string_view host, std::string_view port) {
  const std::optional<std::uint16_t> number = parse_port(port);
  if (!number || !is_host(host)) return std::nullopt;
  return Address{std::string(host), *number};
}

Result<Address> parse_address(std::string_view text) {
  const std::size_t colon = text.rfind(':');
  if (colon == std::string_view::npos) return error("{} is not host:port", quote(text));
  std::string_view host = text.substr(0, colon);
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  if (!is_host(host)) return error("{} has no valid host", quote(text));
  const std::optional<std::uint16_t> port = parse_port(text.substr(colon + 1));
  if (!port) return error("{} needs a port from 1 to 65535", quote(text));
  return Address{std::string(host), *port};
}

std::string to_string(const Address& address) {
  if (address.host.find(':') == std::string::npos) return fmt::format("{}:{}", address.host, address.port);
  return fmt::format("[{}]:{}", address.host, address.port);
}

bool is_loopback(const Address& address) {
  return address.host == "localhost" || address.host == "::1" || address.host.starts_with("127.") ||
         address.host.starts_with("::ffff:127.") || is_unix_socket(address);
}

}  // namespace redoubt::net
