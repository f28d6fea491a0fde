// This machine's folders, and the fleet that `redoubt host init` or `join` has made it part of.
#pragma once

#include <optional>
#include <string>

#include "cli/framework/command.h"
#include "common/setup/host_directory.h"

namespace redoubt::cli {

struct Folders {
  std::string root;  // REDOUBT_ROOT, or empty.

  static Folders of_this_machine();
  std::string etc() const { return root + "/etc/redoubt"; }
  std::string data() const { return root + "/var/lib/redoubt"; }
  std::string fleet_secret() const { return etc() + "/fleet.secret"; }
  std::string admin_token() const { return data() + "/clusterd/admin.token"; }
  setup::HostDirectory host() const { return {etc() + "/host"}; }
};

std::string api_url(const setup::HostSettings& settings);

struct OwnFleet {
  std::string url;
  std::string authority_file;
  std::string token_file;
  std::string password;
};

// Nothing if another fleet is named, if this machine is in none, or if the user may not read its files.
std::optional<OwnFleet> find_own_fleet(const Arguments& arguments);

}  // namespace redoubt::cli
