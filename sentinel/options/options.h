// What one sentinel is told at its start.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/topology/group.h"
#include "sentinel/options/keyring.h"

namespace redoubt::sentinel {

// A group from the config file, or from SENTINEL MONITOR. Once it is created, the topology is the authority.
struct Seed {
  std::string name;
  net::Address primary;
  std::vector<net::Address> replicas;
  topology::GroupSettings settings{.durability = topology::Durability::kAsync, .down_after = Seconds(30)};
  topology::Login login;
};

struct Scripts {
  std::string notification;
  std::string client_reconfig;
};

struct Options {
  topology::SentinelId id;
  topology::RunId run;
  net::Address address;             // How a sentinel with no entry in `peers` lists itself.
  std::vector<net::Address> peers;  // The founders, or for a newcomer the fleet that it will join.
  // The host at which others should look for it, if not that of `address`. It may be net::kCallingHost.
  std::optional<std::string> offered_host;
  topology::Site site;            // With `announces`, it never founds a fleet.
  std::vector<std::string> etcd;  // URLs; empty for the quorum store.
  std::string etcd_prefix = "redoubt/";
  std::string etcd_user;
  std::string etcd_password;
  std::vector<Seed> seeds;
  std::map<std::string, Scripts> scripts;  // By group.
  std::shared_ptr<Keyring> keyring = std::make_shared<Keyring>();
  std::string announce_ip;
  std::uint16_t announce_port = 0;
  bool resolve_hostnames = true;
  bool announce_hostnames = false;
  Millis move_stall_timeout{30'000};
  Millis move_hold_timeout{5'000};
};

}  // namespace redoubt::sentinel
