#include "clusterd/options.h"

#include <cstdlib>

#include "clusterd/access/admin_token.h"
#include "clusterd/storage/backup_keys.h"
#include "common/base/log.h"
#include "common/config/command_line.h"
#include "common/http/client.h"

namespace redoubt::clusterd {

namespace {

constexpr std::string_view kSummary =
    R"(Serves the REST API and the web console, and runs jobs. Failover does not depend on it.

Example:
  REDOUBT_FLEET_SECRET=... redoubt-clusterd --sentinels 10.0.0.1:26379,10.0.0.2:26379,10.0.0.3:26379
      Then open http://127.0.0.1:8080, and log in with the token in ./admin.token.)";

struct Given {
  std::string listen = "127.0.0.1:8080";
  std::vector<std::string> sentinels{"127.0.0.1:26379"};
  std::string dir = ".";
  std::string fleet_secret_file;
  std::string admin_token_file;
  std::vector<std::string> webhooks;
  std::vector<std::string> webhook_events{"*"};
  std::string webhook_secret_file;
  std::int64_t request_timeout_ms = http::ServerLimits().request_time.count();
  std::int64_t replace_sentinel_after = Options().replace_sentinel_after.count();
  std::int64_t parallel_copies = Options().parallel_copies;
  std::string backup_to;
  std::string backup_endpoint;
  std::string backup_key_file;
  std::int64_t backup_verify_every = Options().backup_verify_every.count();
  tls::Options tls{.auth_clients = tls::Options::ClientCertificates::kNo};  // Few browsers have one.
  bool https = false;
  bool tls_cluster = false;
  bool tls_replication = false;
  std::string host_dir;
  std::int64_t certificate_seconds = setup::kCertificateLifetime.count();
  std::string logfile;
  log::Level level = log::Level::kInfo;
};

void declare(config::Settings& settings, Given& given) {
  const auto add = [&](std::string_view name, config::Binding value, std::string_view help, bool secret = false) {
    settings.add({.name = name, .value = std::move(value), .help = help, .secret = secret});
  };
  add("listen", config::text(given.listen), "The host:port that serves the API and the web console.");
  add("sentinels", config::comma_list(given.sentinels), "Sentinels to start from, as host:port; the rest are learnt.");
  add("dir", config::text(given.dir),
      "Where the daemon notes the newest topology seen, and makes admin.token if no admin token is configured.");
  add("fleet-secret-file", config::text(given.fleet_secret_file),
      "A file with the fleet secret, in place of REDOUBT_FLEET_SECRET. It is read again every second.");
  add("admin-token-file", config::text(given.admin_token_file),
      "A file with the admin token, in place of REDOUBT_ADMIN_TOKEN.");
  add("webhooks", config::words(given.webhooks), "URLs to which each event is posted.", /*secret=*/true);
  add("webhook-events", config::comma_list(given.webhook_events),
      "The event types that webhooks get, as glob patterns.");
  add("webhook-secret-file", config::text(given.webhook_secret_file),
      "A file with the key that signs webhook bodies, in place of REDOUBT_WEBHOOK_SECRET.");
  add("request-timeout-ms", config::integer(given.request_timeout_ms, 100, 600'000),
      "How long a client may take to send one request.");
  add("replace-sentinel-after", config::integer(given.replace_sentinel_after, 0, 2'592'000'000),
      "How many milliseconds a voting sentinel may be down before a standby replaces it. 0 is never.");
  add("parallel-copies", config::integer(given.parallel_copies, 1, 64),
      "How many nodes may take a full copy at once, in repairs, drains and balances together.");
  add("backup-to", config::text(given.backup_to),
      "Where backups are kept: a directory, or s3://BUCKET/PREFIX with credentials in the AWS_ variables.");
  add("backup-endpoint", config::text(given.backup_endpoint), "The URL of an S3 service other than Amazon's.");
  add("backup-key-file", config::text(given.backup_key_file),
      "A file with the keys of backups, one a line, in place of REDOUBT_BACKUP_KEY. The first encrypts, and any of "
      "them decrypts.");
  add("backup-verify-every", config::integer(given.backup_verify_every, 100, 31'536'000'000),
      "How many milliseconds pass before a backup is read back and verified again.");
  add("https", config::boolean(given.https), "Serve HTTPS on `listen`, with `tls-cert-file`.");
  add("tls-cluster", config::boolean(given.tls_cluster), "Use TLS to reach the sentinels and Redoubt's nodes.");
  add("tls-replication", config::boolean(given.tls_replication),
      "Use TLS to reach sentinels, nodes and supervised stock servers.");
  tls::declare_settings(settings, given.tls);
  add("host-dir", config::text(given.host_dir),
      "The directory that `redoubt host init` or `join` has filled. With it the daemon admits new hosts, and renews "
      "this host's certificate.");
  add("certificate-lifetime", config::integer(given.certificate_seconds, 4, (setup::kAuthorityLifetime / 4).count()),
      "Seconds for which the certificate in `host-dir` lasts. It is renewed when half of them have passed.");
  add("logfile", config::text(given.logfile), "The log's file; empty means standard output.");
  add("loglevel", config::choice(given.level, {"debug", "notice", "warning", "error", "nothing"}),
      "The least level that is logged.");
}

Result<net::Address> address_of(std::string_view setting, const std::string& text) {
  Result<net::Address> address = net::parse_address(text);
  if (!address) return error("{}: {}", setting, address.error().message);
  return address;
}

Result<Destination> destination_of(const Given& given) {
  if (given.backup_to.empty()) return Destination();
  return Destination{.location = given.backup_to,
                     .endpoint = given.backup_endpoint,
                     .keys = TRY(read_backup_keys(given.backup_key_file))};
}

void warn_of_unused_backup_settings(const config::Loaded& loaded) {
  for (const char* name : {"backup-endpoint", "backup-key-file", "backup-verify-every"}) {
    if (loaded.given.contains(name)) log::warn("{} has no effect without backup-to", name);
  }
  if (std::getenv("REDOUBT_BACKUP_KEY") != nullptr) log::warn("REDOUBT_BACKUP_KEY has no effect without backup-to");
}

Result<Options> resolve(const Given& given) {
  Options options{.listen = TRY(address_of("listen", given.listen))};
  for (const std::string& sentinel : given.sentinels)
    options.sentinels.push_back(TRY(address_of("sentinels", sentinel)));
  if (options.sentinels.empty()) return error("sentinels: name at least one");
  for (const std::string& url : given.webhooks) {
    options.webhooks.push_back(url);
    const Status usable = http::check_url(url);
    if (!usable) return error("webhook {}: {}", options.webhooks.size(), usable.error().message);
  }
  options.webhook_events = given.webhook_events;
  options.webhook_secret = TRY(config::read_secret("REDOUBT_WEBHOOK_SECRET", given.webhook_secret_file));
  options.limits.request_time = Millis(given.request_timeout_ms);
  options.fleet_secret = TRY(control::FleetSecret::read(given.fleet_secret_file));
  if (options.fleet_secret.values.empty())
    return error("no fleet secret: set REDOUBT_FLEET_SECRET or fleet-secret-file");
  options.replace_sentinel_after = Millis(given.replace_sentinel_after);
  options.parallel_copies = static_cast<std::uint32_t>(given.parallel_copies);
  options.backup_to = TRY(destination_of(given));
  options.backup_verify_every = Millis(given.backup_verify_every);
  options.tls = given.tls;
  if (!given.host_dir.empty()) {
    if (!given.https) return error("host-dir needs https yes, since a host that joins is sent the fleet's secrets");
    options.host_directory = {given.host_dir};
  }
  options.certificate_lifetime = Seconds(given.certificate_seconds);
  options.https = given.https;
  options.tls_to_fleet = given.tls_cluster || given.tls_replication;
  options.tls_to_stock = given.tls_replication;
  log::set_level(given.level);
  TRY(log::open(given.logfile));
  options.directory = given.dir;
  options.admin_token = TRY(load_admin_token(given.admin_token_file, given.dir));
  return options;
}

}  // namespace

Options load_options(int argc, const char* const* argv) {
  Given given;
  config::Settings settings;
  declare(settings, given);
  const config::Loaded loaded =
      config::load_command_line(settings, argc, argv, {.name = "redoubt-clusterd", .summary = kSummary});
  Options options = or_throw(resolve(given));
  loaded.warn_of_ignored();
  if (!options.host_directory && loaded.given.contains("certificate-lifetime")) {
    log::warn("certificate-lifetime has no effect without host-dir");
  }
  if (options.backup_to.location.empty()) warn_of_unused_backup_settings(loaded);
  if (!options.uses_tls()) tls::warn_if_unused(options.tls, "https or tls-cluster");
  return options;
}

}  // namespace redoubt::clusterd
