#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/time.h"
#include "common/net/address.h"
#include "common/tls/options.h"
#include "proxy/clients/options.h"

namespace redoubt::proxy {

struct Configuration {
  std::string name;  // Of a group or a cluster.
  std::vector<net::Address> sentinels;
  std::string sentinel_user;
  std::string sentinel_password;

  std::vector<net::Address> listen;
  std::vector<net::Address> tls_listen;
  std::optional<net::Address> metrics_listen;
  std::string unix_socket;
  unsigned unix_socket_mode = 0700;
  Seconds keepalive{300};  // Zero means none.

  tls::Options tls;
  bool tls_to_fleet = false;

  Options clients;
  Millis drain_timeout{10'000};
  std::string directory;  // Where the last routes are kept. Empty means nowhere.

  bool uses_tls() const { return tls_to_fleet || !tls_listen.empty(); }
};

// HOST/ADDRESS, by its first listener, and made to pass tunnel::is_label().
std::string label_of(std::string_view host, const Configuration& configuration);

// Reads the config file, flags and the sentinels' password, and opens the log. Throws StartupError.
Configuration load_configuration(int argc, const char* const* argv);

}  // namespace redoubt::proxy
