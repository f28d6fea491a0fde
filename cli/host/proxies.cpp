#include "cli/host/proxies.h"

#include <algorithm>

#include "common/base/text.h"
#include "common/topology/draft.h"

namespace redoubt::cli {
namespace {

using setup::HostProxy;

// Its port is 0 if none is given.
Result<HostProxy> parse_proxy(const std::string& choice) {
  constexpr std::int64_t kLeastPort = 1024;  // The unit has no right to lower ones.
  const std::size_t equals = choice.find('=');
  HostProxy proxy{.name = choice.substr(0, equals)};
  if (const auto valid = topology::check_name(proxy.name); !valid) {
    return error("--proxy {}: {}", quote(choice), valid.error().reason);
  }
  if (equals == std::string::npos) return proxy;
  const std::int64_t port = parse_integer(choice.substr(equals + 1)).value_or(0);
  if (port < kLeastPort || port > UINT16_MAX) {
    return error("--proxy {}: the port is a number from {} to {}", quote(choice), kLeastPort, UINT16_MAX);
  }
  proxy.port = static_cast<std::uint16_t>(port);
  return proxy;
}

}  // namespace

Result<std::vector<HostProxy>> choose_proxies(const std::vector<std::string>& choices,
                                              const setup::HostSettings& settings) {
  std::vector<HostProxy> proxies;
  for (const std::string& choice : choices) {
    HostProxy proxy = TRY(parse_proxy(choice));
    if (std::ranges::count(proxies, proxy.name, &HostProxy::name) > 0)
      return error("--proxy names {} twice", proxy.name);
    const auto present = std::ranges::find(settings.proxies, proxy.name, &HostProxy::name);
    if (proxy.port == 0 && present != settings.proxies.end()) proxy.port = present->port;
    proxies.push_back(std::move(proxy));
  }
  // Not the port of one that is being removed, whose applications would then reach other data.
  const auto is_taken = [&](std::uint16_t port) {
    return std::ranges::count(proxies, port, &HostProxy::port) +
               std::ranges::count(settings.proxies, port, &HostProxy::port) >
           0;
  };
  for (HostProxy& proxy : proxies) {
    for (std::uint16_t port = setup::kFirstProxyPort; proxy.port == 0; ++port) {
      if (!is_taken(port)) proxy.port = port;
    }
  }
  std::ranges::sort(proxies, {}, &HostProxy::port);
  return proxies;
}

Status check_proxy_ports(const setup::HostSettings& settings) {
  for (const HostProxy& proxy : settings.proxies) {
    const bool is_a_nodes = proxy.port >= setup::kFirstNodePort && proxy.port < setup::kFirstNodePort + settings.nodes;
    if (is_a_nodes || proxy.port == setup::kSentinelPort || proxy.port == setup::kApiPort ||
        std::ranges::count(settings.proxies, proxy.port, &HostProxy::port) > 1) {
      return error("the proxy for {} cannot have port {}, which another of this host's services has", proxy.name,
                   proxy.port);
    }
  }
  return {};
}

std::vector<std::string> outdated_proxies(const setup::HostSettings& before, const setup::HostSettings& wanted) {
  const bool has_moved = wanted.address != before.address || wanted.zone != before.zone;
  std::vector<std::string> names;
  for (const HostProxy& proxy : before.proxies) {
    const auto same = std::ranges::find(wanted.proxies, proxy.name, &HostProxy::name);
    if (has_moved || same == wanted.proxies.end() || same->port != proxy.port) names.push_back(proxy.name);
  }
  return names;
}

}  // namespace redoubt::cli
