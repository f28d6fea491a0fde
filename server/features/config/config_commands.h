// CONFIG GET, SET, REWRITE and RESETSTAT.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "common/base/result.h"
#include "common/base/signal.h"
#include "common/config/trust.h"

namespace redoubt::config {
class Settings;
}

namespace redoubt::server {

class Access;
class Client;
struct Registry;

class ConfigCommands {
 public:
  ConfigCommands(Registry& registry, Access& access);

  const config::Settings& settings() const { return settings_; }
  // Whether the client may change where files are written.
  bool trusts(const Client& client) const;
  Status rewrite(const std::string& path);
  void reset_stats() const { reset_stats_(); }

  Signal<std::string_view> was_set;  // By CONFIG SET, with the setting's main name.
  // Writes the config file for CONFIG REWRITE. Unless it is replaced, it writes every setting's present value.
  std::function<Status(const std::string& path)> write_file;

 private:
  const config::Settings& settings_;
  const Signal<>& reset_stats_;
  Access& access_;
  config::Trust trust_ = config::Trust::kNobody;
};

}  // namespace redoubt::server
