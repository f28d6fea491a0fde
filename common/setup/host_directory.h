// What `redoubt host init` and `join` keep of a host, in /etc/redoubt/host. The cluster daemon reads it too.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "common/base/result.h"
#include "common/net/address.h"
#include "common/topology/record.h"

namespace redoubt::setup {

constexpr std::uint16_t kFirstNodePort = 6379;
constexpr std::uint16_t kSentinelPort = 26379;
constexpr std::uint16_t kApiPort = 8443;
constexpr std::uint16_t kFirstProxyPort = 7379;

struct HostProxy {
  std::string name;  // Of a group or a cluster.
  std::uint16_t port = 0;
  UnknownFields unknown;

  bool operator==(const HostProxy&) const = default;
};
REDOUBT_RECORD(HostProxy, name, port, unknown)

// What an operator chooses.
struct HostSettings {
  std::string name;
  std::string zone;
  std::string address;  // An IP address or a DNS name, with no port.
  std::vector<std::string> aliases;
  std::int64_t nodes = 0;
  std::int64_t node_memory = 0;
  std::vector<HostProxy> proxies;
  UnknownFields unknown;

  bool operator==(const HostSettings&) const = default;
};
REDOUBT_RECORD(HostSettings, name, zone, address, aliases, nodes, node_memory, proxies, unknown)

// It is written once the host has the fleet's secrets, and all else follows from it.
struct HostRecord {
  HostSettings settings;
  std::vector<net::Address> other_sentinels;
  bool is_first = false;                      // It was set up by `init`.
  bool has_served = false;                    // Its cluster daemon has once reached a quorum.
  bool restart_due = false;                   // Its services may be running with earlier settings.
  std::vector<std::string> outdated_proxies;  // They may be running, though removed or changed.
  UnknownFields unknown;
};
REDOUBT_RECORD(HostRecord, settings, other_sentinels, is_first, has_served, restart_due, outdated_proxies, unknown)

// /etc/redoubt-proxy. Proxies run as a user of their own, who can read this and nothing in /etc/redoubt.
struct ProxyDirectory {
  std::string path;

  std::string generated() const { return path + "/host"; }
  std::string password() const { return generated() + "/sentinel.pass"; }
  // Copies of the host's files, which the cluster daemon keeps current.
  std::string tls() const { return path + "/tls"; }
  std::string authority() const { return tls() + "/ca.crt"; }
  std::string certificate() const { return tls() + "/host.crt"; }
  std::string key() const { return tls() + "/host.key"; }
};

struct HostDirectory {
  std::string path;

  std::string record() const { return path + "/host.json"; }
  std::string login() const { return path + "/login.conf"; }
  std::string proxy_password() const { return path + "/proxy.pass"; }  // Of the sentinels' user for proxies.
  // The service's user owns this one, so that the cluster daemon can renew what is in it.
  std::string tls() const { return path + "/tls"; }
  std::string authority() const { return tls() + "/ca.crt"; }
  std::string authority_key() const { return tls() + "/ca.key"; }
  std::string earlier_authority() const { return tls() + "/ca-earlier.crt"; }
  std::string certificate() const { return tls() + "/host.crt"; }
  std::string key() const { return tls() + "/host.key"; }
  ProxyDirectory proxies() const;
};

Result<HostRecord> load_record(const HostDirectory& directory);
Status save_record(const HostDirectory& directory, const HostRecord& record);

}  // namespace redoubt::setup
