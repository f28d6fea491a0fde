// The sentinel's command line and config file: sentinel.conf, with the lines that stock Sentinel generates, or YAML.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "common/config/trust.h"
#include "common/control/fleet_secret.h"
#include "common/os/unix_listener.h"
#include "common/tls/options.h"
#include "sentinel/clients/command_names.h"
#include "sentinel/clients/users.h"
#include "sentinel/options/options.h"

namespace redoubt::sentinel {

struct Configuration {
  Options options;  // Without the ids.
  std::vector<std::string> bind{"127.0.0.1", "-::1"};
  std::int64_t port = 26379;
  os::UnixSocketOptions unix_socket;
  std::string directory = ".";
  bool may_found = false;  // It was told who the sentinels are.
  std::string pid_file;
  std::string file;
  control::FleetSecret::Source secret;
  tls::Options tls;
  tls::Links tls_links;
  std::optional<tls::Options> etcd_tls;  // If a member has an https URL.
  bool protected_mode = true;
  config::Trust protected_commands = config::Trust::kNobody;
  std::int64_t max_clients = 10000;
  std::int64_t keepalive_seconds = 300;
  std::int64_t idle_seconds = 0;
  std::int64_t script_timeout_ms = 60'000;
  std::int64_t script_retry_ms = 30'000;
  std::map<std::string, User> users{{"default", User::with_all_rights()}};
  std::string acl_file;
  bool all_channels = false;  // acl-pubsub-default.
  CommandNames command_names;
};

// Also opens the log. Throws StartupError.
Configuration configure(int argc, const char* const* argv);

}  // namespace redoubt::sentinel
