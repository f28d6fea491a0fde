#include "common/setup/this_machine.h"

#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>
#include <unistd.h>

#include <climits>
#include <memory>

#include "common/base/files.h"

namespace redoubt::setup {
namespace {

std::string numeric_host(const sockaddr* address) {
  char text[NI_MAXHOST] = "";
  const socklen_t size = address->sa_family == AF_INET ? sizeof(sockaddr_in) : sizeof(sockaddr_in6);
  ::getnameinfo(address, size, text, sizeof text, nullptr, 0, NI_NUMERICHOST);
  return text;
}

}  // namespace

std::string machine_name() {
  char name[HOST_NAME_MAX + 1] = "";
  ::gethostname(name, HOST_NAME_MAX);
  return name;
}

std::vector<std::string> machine_addresses() {
  ifaddrs* first = nullptr;
  if (::getifaddrs(&first) != 0) return {};
  std::vector<std::string> addresses;
  for (const int family : {AF_INET, AF_INET6}) {
    for (const ifaddrs* each = first; each != nullptr; each = each->ifa_next) {
      if (each->ifa_addr == nullptr || each->ifa_addr->sa_family != family || (each->ifa_flags & IFF_UP) == 0) continue;
      std::string host = numeric_host(each->ifa_addr);
      const bool link_local = host.find('%') != std::string::npos || host.starts_with("169.254.");
      if (!link_local && !net::is_loopback({host})) addresses.push_back(std::move(host));
    }
  }
  ::freeifaddrs(first);
  return addresses;
}

Result<std::string> address_toward(const net::Address& other) {
  const addrinfo wanted{.ai_socktype = SOCK_DGRAM};
  addrinfo* found = nullptr;
  if (const int code = ::getaddrinfo(other.host.c_str(), std::to_string(other.port).c_str(), &wanted, &found)) {
    return error("cannot resolve {}: {}", other.host, ::gai_strerror(code));
  }
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> owned(found, freeaddrinfo);
  const Descriptor probe(::socket(found->ai_family, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  sockaddr_storage own{};
  socklen_t size = sizeof own;
  if (::connect(probe.get(), found->ai_addr, found->ai_addrlen) != 0 ||
      ::getsockname(probe.get(), reinterpret_cast<sockaddr*>(&own), &size) != 0) {
    return errno_error("cannot reach " + other.host);
  }
  return numeric_host(reinterpret_cast<sockaddr*>(&own));
}

}  // namespace redoubt::setup
