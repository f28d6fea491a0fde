#include "common/net/hosts.h"

#include <arpa/inet.h>

#include "common/net/address.h"

namespace redoubt::net {

bool is_numeric(const std::string& host) {
  in6_addr parsed{};
  return inet_pton(AF_INET, host.c_str(), &parsed) == 1 || inet_pton(AF_INET6, host.c_str(), &parsed) == 1;
}

std::string host_to_offer(std::span<const std::string> bind) {
  std::string loopback;
  bool has_wildcard = false;
  for (const std::string& entry : bind) {
    std::string host = entry.substr(entry.starts_with('-') ? 1 : 0);
    if (host == "*" || host == "::*" || host == "0.0.0.0" || host == "::") {
      has_wildcard = true;
    } else if (!is_loopback({host})) {
      return host;
    } else if (loopback.empty()) {
      loopback = std::move(host);
    }
  }
  return has_wildcard ? kCallingHost : loopback;
}

}  // namespace redoubt::net
