#include "common/tls/options.h"

#include "common/base/log.h"
#include "common/config/settings.h"

namespace redoubt::tls {

std::vector<std::string*> Options::paths() {
  std::vector<std::string*> all{&own.cert_file, &own.key_file, &client.cert_file, &client.key_file,
                                &ca_cert_file,  &ca_cert_dir,  &dh_params_file};
  std::erase_if(all, [](const std::string* path) { return path->empty(); });
  return all;
}

void Links::warn_if_fleet_is_plain(std::int64_t plain_port) const {
  if (!any() || within_fleet(plain_port)) return;
  log::warn("Links within the fleet are plain: TLS needs tls-port, with tls-replication or tls-cluster");
}

void declare_settings(config::Settings& settings, Options& options, const std::function<Status()>& on_change) {
  const auto add = [&](std::string_view name, config::Binding value, std::string_view help) {
    settings.add({.name = name,
                  .value = std::move(value),
                  .help = help,
                  .startup_only = !on_change,
                  .secret = name.ends_with("-pass"),
                  .on_change = on_change});
  };
  using config::text;
  add("tls-cert-file", text(options.own.cert_file), "The certificate, and any intermediate ones after it, in PEM.");
  add("tls-key-file", text(options.own.key_file), "The certificate's private key, in PEM.");
  add("tls-key-file-pass", text(options.own.password), "The passphrase of `tls-key-file`.");
  add("tls-client-cert-file", text(options.client.cert_file),
      "The certificate to show when dialling, in place of `tls-cert-file`.");
  add("tls-client-key-file", text(options.client.key_file), "The private key of `tls-client-cert-file`.");
  add("tls-client-key-file-pass", text(options.client.password), "The passphrase of `tls-client-key-file`.");
  add("tls-ca-cert-file", text(options.ca_cert_file), "The authorities that vouch for clients and servers, in PEM.");
  add("tls-ca-cert-dir", text(options.ca_cert_dir),
      "A directory of trusted authorities, prepared by `openssl rehash`.");
  add("tls-auth-clients", config::choice(options.auth_clients, {"no", "yes", "optional"}),
      "Whether a client must show a certificate: `yes`, `no`, or `optional`, which checks one that is shown.");
  add("tls-verify-hostname", config::boolean(options.verify_hostname),
      "Require a server's certificate to name the host or IP address that was dialled.");
  add("tls-protocols", config::words(options.protocols), "`TLSv1.2`, `TLSv1.3` or both; empty means both.");
  add("tls-ciphers", text(options.ciphers), "OpenSSL's cipher list for TLS 1.2.");
  add("tls-ciphersuites", text(options.ciphersuites), "OpenSSL's cipher suites for TLS 1.3.");
  add("tls-dh-params-file", text(options.dh_params_file), "Parameters for the DHE ciphers of TLS 1.2, in PEM.");
  add("tls-prefer-server-ciphers", config::boolean(options.prefer_server_ciphers),
      "Choose the cipher by the server's order, not the client's.");
  add("tls-session-caching", config::boolean(options.session_caching), "Let clients resume earlier TLS sessions.");
  add("tls-session-cache-size", config::integer(options.session_cache_size, 0, INT32_MAX),
      "How many sessions are kept; 0 means no limit.");
  add("tls-session-cache-timeout", config::integer(options.session_cache_seconds, 0, INT32_MAX),
      "Seconds for which a session can be resumed.");
  add("tls-auto-reload-interval", config::integer(options.reload_seconds, 0, INT32_MAX),
      "Seconds between looks at the TLS files, which are loaded again if they have changed; 0 means never.");
}

void warn_if_unused(Options options, std::string_view advice) {
  if (!options.paths().empty()) log::warn("TLS files are named, but no link uses TLS: set {}", advice);
}

}  // namespace redoubt::tls
