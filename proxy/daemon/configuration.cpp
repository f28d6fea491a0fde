#include "proxy/daemon/configuration.h"

#include <algorithm>
#include <cstdint>

#include "common/base/files.h"
#include "common/base/log.h"
#include "common/config/command_line.h"
#include "common/control/site_settings.h"
#include "common/os/unix_socket_settings.h"
#include "common/setup/this_machine.h"
#include "common/topology/draft.h"
#include "common/tunnel/greeting.h"
#include "common/tunnel/routes.h"

namespace redoubt::proxy {
namespace {

constexpr std::string_view kSummary =
    R"(Gives applications one address for a group or a cluster. Their connections outlast failovers, and each command runs once.

Example:
  redoubt-proxy --name orders --sentinels 10.0.0.1:26379,10.0.0.2:26379,10.0.0.3:26379
      Then connect to 127.0.0.1:6379 as to a single Redis.)";

struct Given {
  Configuration plain;  // The settings that need no conversion.
  std::vector<std::string> listen{"127.0.0.1:6379"};
  std::vector<std::string> tls_listen;
  std::string metrics_listen;
  std::vector<std::string> sentinels{"127.0.0.1:26379"};
  std::string sentinel_password_file;
  bool tls_cluster = false;
  bool tls_replication = false;
  std::int64_t keepalive_seconds = plain.keepalive.count();
  std::int64_t request_timeout_ms = plain.clients.request_timeout.count();
  std::int64_t drain_timeout_ms = plain.drain_timeout.count();
  std::int64_t idle_seconds = plain.clients.idle_timeout.count();
  std::int64_t max_clients = static_cast<std::int64_t>(plain.clients.max_clients);
  std::int64_t query_buffer_bytes = static_cast<std::int64_t>(plain.clients.query_buffer_bytes);
  std::int64_t buffer_bytes = static_cast<std::int64_t>(plain.clients.buffer_bytes);
  std::string zone;
  bool replica_reads = false;
  std::string logfile;
  log::Verbosity verbosity = log::Verbosity::kNotice;
};

void declare(config::Settings& settings, Given& given) {
  const auto add = [&](std::string_view name, config::Binding value, std::string_view help, bool secret = false) {
    settings.add({.name = name, .value = std::move(value), .help = help, .secret = secret});
  };
  Configuration& plain = given.plain;
  add("name", config::text(plain.name),
      "The group or cluster to serve. Required. If both have that name, write group/NAME or cluster/NAME.");
  add("sentinels", config::comma_list(given.sentinels), "Sentinels to start from, as host:port; the rest are learnt.");
  add("sentinel-user", config::text(plain.sentinel_user), "The user that logs in to the sentinels.");
  add("sentinel-pass", config::text(plain.sentinel_password),
      "The password for the sentinels, in place of REDOUBT_SENTINEL_PASS.", /*secret=*/true);
  add("sentinel-pass-file", config::text(given.sentinel_password_file),
      "A file with the password for the sentinels, in place of REDOUBT_SENTINEL_PASS.");
  add("listen", config::comma_list(given.listen),
      "Each host:port for plain clients. With `tls-listen` or `unixsocket`, the default is none.");
  add("tls-listen", config::comma_list(given.tls_listen), "Each host:port for clients that use TLS.");
  add("unixsocket", config::text(plain.unix_socket), "The path of a Unix socket for clients.");
  add("unixsocketperm", os::file_mode(plain.unix_socket_mode, 1), "The mode of `unixsocket`, in octal.");
  add("metrics-listen", config::text(given.metrics_listen),
      "The host:port that serves `/metrics` and `/healthz`, over plain HTTP with no login; empty means none.");
  add("tls-cluster", config::boolean(given.tls_cluster), "Use TLS to reach the sentinels and nodes.");
  add("tls-replication", config::boolean(given.tls_replication),
      "The same as `tls-cluster`, so that the proxy can include a node's TLS settings.");
  tls::declare_settings(settings, plain.tls);
  add("request-timeout-ms", config::integer(given.request_timeout_ms, 1, Options::kLongestRequestTimeout.count()),
      "How long a request waits for a primary before it gets `-MASTERDOWN`; at most 120000.");
  add("drain-timeout-ms", config::integer(given.drain_timeout_ms, 0, 3'600'000),
      "How long the proxy waits after SIGTERM for its clients to get their replies.");
  add("timeout", config::integer(given.idle_seconds, 0, INT32_MAX),
      "Seconds after which an idle client is closed; 0 means never.");
  add("tcp-keepalive", config::integer(given.keepalive_seconds, 0, INT16_MAX),
      "Seconds of silence before TCP probes a client; 0 means never.");
  add("maxclients", config::integer(given.max_clients, 1, INT32_MAX), "The most clients at once.");
  add("proto-max-bulk-len", config::bytes(plain.clients.max_bulk_bytes, 1 << 20, UINT32_MAX), "The largest argument.");
  add("client-query-buffer-limit", config::bytes(given.query_buffer_bytes, 1 << 20, INT64_MAX),
      "Close a client whose waiting requests take more than this.");
  add("maxmemory-clients", config::bytes(given.buffer_bytes, 1 << 20, INT64_MAX),
      "Close the largest clients when the requests and replies of all take more than this.");
  add("availability-zone", control::zone_name(given.zone), "The zone that the proxy runs in, for `replica-reads`.");
  add("replica-reads", config::boolean(given.replica_reads),
      "Send reads to a replica in `availability-zone`. They may be stale.");
  add("dir", config::text(plain.directory),
      "Where the last routes are kept, so that the proxy can start while every sentinel is down; empty means nowhere.");
  add("logfile", config::text(given.logfile), "The log's file; empty means standard output.");
  add("loglevel", config::choice(given.verbosity, {"debug", "verbose", "notice", "warning", "nothing"}),
      "The least important messages to log.");
}

Result<net::Address> address_of(std::string_view setting, const std::string& text) {
  Result<net::Address> address = net::parse_address(text);
  if (!address) return error("{}: {}", setting, address.error().message);
  return address;
}

Result<std::vector<net::Address>> addresses_of(std::string_view setting, const std::vector<std::string>& texts) {
  std::vector<net::Address> addresses;
  for (const std::string& text : texts) {
    net::Address address = TRY(address_of(setting, text));
    if (std::ranges::find(addresses, address) == addresses.end()) addresses.push_back(std::move(address));
  }
  return addresses;
}

Result<std::string> sentinel_password(const Given& given) {
  if (given.plain.sentinel_password.empty()) {
    return config::read_secret("REDOUBT_SENTINEL_PASS", given.sentinel_password_file);
  }
  if (!given.sentinel_password_file.empty()) return error("set sentinel-pass or sentinel-pass-file, not both");
  return given.plain.sentinel_password;
}

Result<Options> client_options(const Given& given) {
  if (given.replica_reads && given.zone.empty()) {
    return error("replica-reads needs availability-zone, since only a replica in the proxy's own zone is read");
  }
  Options options = given.plain.clients;
  options.request_timeout = Millis(given.request_timeout_ms);
  options.idle_timeout = Seconds(given.idle_seconds);
  options.max_clients = static_cast<std::size_t>(given.max_clients);
  options.query_buffer_bytes = static_cast<std::size_t>(given.query_buffer_bytes);
  options.buffer_bytes = static_cast<std::size_t>(given.buffer_bytes);
  if (given.replica_reads) options.replica_zone = given.zone;
  return options;
}

Result<Configuration> resolve(const Given& given, const config::Loaded& loaded) {
  Configuration resolved = given.plain;
  if (resolved.name.empty()) return error("name: say which group or cluster to serve, as in --name orders");
  if (const auto valid = topology::check_name(tunnel::without_prefix(resolved.name)); !valid) {
    return error("name: {}", valid.error().reason);
  }
  resolved.sentinels = TRY(addresses_of("sentinels", given.sentinels));
  if (resolved.sentinels.empty()) return error("sentinels: name at least one");
  resolved.sentinel_password = TRY(sentinel_password(given));

  resolved.tls_listen = TRY(addresses_of("tls-listen", given.tls_listen));
  // A plain port that nobody asked for would get around TLS, or the socket's mode.
  const bool has_other_listener = !resolved.tls_listen.empty() || !resolved.unix_socket.empty();
  if (!has_other_listener || loaded.given.contains("listen"))
    resolved.listen = TRY(addresses_of("listen", given.listen));
  if (!has_other_listener && resolved.listen.empty()) return error("set listen, tls-listen or unixsocket");
  if (!given.metrics_listen.empty()) resolved.metrics_listen = TRY(address_of("metrics-listen", given.metrics_listen));

  resolved.keepalive = Seconds(given.keepalive_seconds);
  resolved.tls_to_fleet = given.tls_cluster || given.tls_replication;
  resolved.drain_timeout = Millis(given.drain_timeout_ms);
  resolved.clients = TRY(client_options(given));
  resolved.clients.label = label_of(setup::machine_name(), resolved);
  if (!resolved.directory.empty()) TRY(prepare_directory(resolved.directory));
  log::set_level(given.verbosity);
  TRY(log::open(given.logfile));
  return resolved;
}

}  // namespace

std::string label_of(std::string_view host, const Configuration& configuration) {
  const std::vector<net::Address>& ports =
      configuration.listen.empty() ? configuration.tls_listen : configuration.listen;
  const std::string place = ports.empty() ? "unix:" + configuration.unix_socket : net::to_string(ports.front());
  std::string label = fmt::format("{}/{}", host, place);
  std::ranges::replace_if(label, [](char c) { return !tunnel::is_label({&c, 1}); }, '_');
  // Its two ends tell proxies apart best.
  while (!tunnel::is_label(label)) label.erase(label.size() / 2, 1);
  return label;
}

Configuration load_configuration(int argc, const char* const* argv) {
  Given given;
  config::Settings settings;
  declare(settings, given);
  const config::Loaded loaded =
      config::load_command_line(settings, argc, argv, {.name = "redoubt-proxy", .summary = kSummary});
  Configuration configuration = or_throw(resolve(given, loaded));
  loaded.warn_of_ignored();
  if (configuration.unix_socket.empty() && loaded.given.contains("unixsocketperm")) {
    log::warn("unixsocketperm has no effect without unixsocket");
  }
  if (!given.zone.empty() && !given.replica_reads)
    log::info("Reads go to primaries: availability-zone has no effect without replica-reads");
  if (!configuration.uses_tls()) tls::warn_if_unused(configuration.tls, "tls-listen or tls-cluster");
  return configuration;
}

}  // namespace redoubt::proxy
