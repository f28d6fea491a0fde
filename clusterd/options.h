#pragma once

#include <optional>
#include <string>
#include <vector>

#include "clusterd/storage/object_store.h"
#include "common/control/fleet_secret.h"
#include "common/http/server.h"
#include "common/setup/renewal.h"
#include "common/tls/options.h"

namespace redoubt::clusterd {

struct Options {
  net::Address listen;
  std::vector<net::Address> sentinels;
  control::FleetSecret::Source fleet_secret;
  std::string directory;
  std::string admin_token;
  std::vector<std::string> webhooks;
  std::vector<std::string> webhook_events;  // Patterns of event types.
  std::string webhook_secret;
  http::ServerLimits limits;
  Millis replace_sentinel_after{600'000};
  std::uint32_t parallel_copies = 4;
  Destination backup_to;
  Millis backup_verify_every{std::chrono::days(1)};
  tls::Options tls;
  std::optional<setup::HostDirectory> host_directory;
  Seconds certificate_lifetime = setup::kCertificateLifetime;
  bool https = false;
  bool tls_to_fleet = false;
  bool tls_to_stock = false;

  bool uses_tls() const { return https || tls_to_fleet || tls_to_stock; }
};

// Reads the config file, flags and secrets, and opens the log. Throws StartupError.
Options load_options(int argc, const char* const* argv);

}  // namespace redoubt::clusterd
