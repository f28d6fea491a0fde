#pragma once

#include <string>
#include <vector>

#include "common/http/server.h"

namespace redoubt::clusterd {

struct Options {
  net::Address listen;
  std::vector<net::Address> sentinels;
  std::string fleet_secret;
  std::string admin_token;
  std::vector<std::string> webhooks;
  std::vector<std::string> webhook_events;  // Patterns of event types.
  std::string webhook_secret;
  http::ServerLimits limits;
};

// Reads the config file, flags and secrets, and opens the log. Throws StartupError.
Options load_options(int argc, const char* const* argv);

}  // namespace redoubt::clusterd
