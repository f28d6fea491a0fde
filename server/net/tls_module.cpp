#include "server/net/tls_module.h"

#include "common/config/settings.h"
#include "common/tls/startup.h"
#include "server/engine/registry.h"

namespace redoubt::server {

Tls::Tls(Registry& registry, const NodeFacts& facts, net::EventLoop& loop) : facts_(facts), loop_(loop) {
  config::Settings& settings = registry.settings;
  settings.add({.name = "tls-port",
                .value = config::integer(links_.port, 0, 65535),
                .help = "The TCP port to serve TLS on; 0 means none.",
                .startup_only = true});
  settings.add({.name = "tls-replication",
                .value = config::boolean(links_.replication),
                .help = "Use TLS to reach a primary or an outside source, and with `tls-port` the fleet's other nodes.",
                .startup_only = true});
  settings.add({.name = "tls-cluster",
                .value = config::boolean(links_.cluster),
                .help = "Use TLS for MIGRATE, and with `tls-port` to reach the fleet's other nodes.",
                .startup_only = true});
  tls::declare_settings(settings, options_, [this] { return context_ ? context_->reload(options_) : Status(); });
  registry.info.add("Server", [this](InfoWriter& info) {
    if (const std::optional<Seconds> left = context_ ? context_->time_to_expiry() : std::nullopt) {
      info.field("tls_server_cert_expires_in_seconds", left->count());
    }
  });
}

void Tls::start() {
  if (!links_.any()) return tls::warn_if_unused(options_, "tls-port");
  context_ = tls::load_for_daemon(loop_, options_, links_.port != 0);
}

std::int64_t Tls::port(bool secure) const {
  const std::int64_t plain = facts_.port;
  return (secure && links_.port != 0) || plain == 0 ? links_.port : plain;
}

}  // namespace redoubt::server
