// What Redis's tls-* directives say. The three daemons read them alike, so one file can serve them all.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "common/base/result.h"

namespace redoubt::config {
class Settings;
}

namespace redoubt::tls {

struct KeyPair {
  std::string cert_file;
  std::string key_file;
  std::string password;
};

struct Options {
  enum class ClientCertificates { kNo, kYes, kOptional };

  KeyPair own;
  KeyPair client;  // Shown when dialling, in place of `own`.
  // With neither, the system's authorities vouch for servers, and nobody for clients.
  std::string ca_cert_file;
  std::string ca_cert_dir;
  ClientCertificates auth_clients = ClientCertificates::kYes;
  bool verify_hostname = true;

  std::vector<std::string> protocols;
  std::string ciphers;
  std::string ciphersuites;
  std::string dh_params_file;
  bool prefer_server_ciphers = false;
  bool session_caching = true;
  std::int64_t session_cache_size = 20 * 1024;
  std::int64_t session_cache_seconds = 300;
  std::int64_t reload_seconds = 1;

  std::vector<std::string*> paths();  // Those that are set.
};

// Which of a node's or a sentinel's links use TLS.
struct Links {
  std::int64_t port = 0;
  bool replication = false;
  bool cluster = false;

  bool any() const { return port != 0 || replication || cluster; }
  // Each member has one address in the topology, so the links between Redoubt's programs are all TLS or all plain.
  bool within_fleet(std::int64_t plain_port) const { return port != 0 && (replication || cluster || plain_port == 0); }
  void warn_if_fleet_is_plain(std::int64_t plain_port) const;  // Only if some other link uses TLS.
};

// With no `on_change` they are for start-up only.
void declare_settings(config::Settings& settings, Options& options, const std::function<Status()>& on_change = {});
// For a program in which nothing has switched TLS on. `advice` says what would.
void warn_if_unused(Options options, std::string_view advice);

}  // namespace redoubt::tls
