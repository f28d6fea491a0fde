#include "sentinel/daemon/configuration.h"

#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "common/base/files.h"
#include "common/base/log.h"
#include "common/base/text.h"
#include "common/config/command_line.h"
#include "common/config/settings.h"
#include "common/config/stock_directives.h"
#include "common/control/site_settings.h"
#include "common/http/client.h"
#include "common/net/hosts.h"
#include "common/os/unix_socket_settings.h"
#include "common/topology/change.h"
#include "sentinel/daemon/sentinel_lines.h"

namespace redoubt::sentinel {
namespace {

using Words = std::span<const std::string>;

constexpr std::string_view kSummary =
    R"(Watches nodes, keeps the topology by quorum, and fails over. It reads sentinel.conf.

Example, the first of three on separate hosts:
  REDOUBT_FLEET_SECRET=... redoubt-sentinel --bind 10.0.0.1 --dir state \
      --peers 10.0.0.1:26379,10.0.0.2:26379,10.0.0.3:26379)";

// What is read as text and interpreted afterwards.
struct Raw {
  enum class StoreKind { kQuorum, kEtcd };

  std::vector<std::string> peers;
  StoreKind store = StoreKind::kQuorum;
  log::Verbosity log_level = log::Verbosity::kNotice;
  std::string log_file;
  std::string secret_file;
  std::string password;
  std::vector<std::vector<std::string>> users;  // Until acl-pubsub-default is known.
  std::string etcd_password_file;
  std::string etcd_ca_cert_file;
  tls::KeyPair etcd_client;
  std::int64_t move_stall_ms = Options().move_stall_timeout.count();
  std::int64_t move_hold_ms = Options().move_hold_timeout.count();
};

void declare(config::Settings& settings, Configuration& c, Raw& raw, SentinelLines& lines) {
  const auto add = [&](std::string_view name, config::Binding value, std::string_view help, bool secret = false) {
    settings.add({.name = name, .value = std::move(value), .help = help, .startup_only = true, .secret = secret});
  };
  constexpr std::int64_t kDay = 86'400'000;
  add("port", config::integer(c.port, 0, 65535),
      "The TCP port without TLS, for clients and for Redoubt's other programs; 0 means none.");
  add("tls-port", config::integer(c.tls_links.port, 0, 65535), "The TCP port with TLS; 0 means none.");
  add("tls-replication", config::boolean(c.tls_links.replication),
      "Use TLS to reach stock servers, and with `tls-port` Redoubt's nodes and sentinels.");
  add("tls-cluster", config::boolean(c.tls_links.cluster),
      "With `tls-port`, use TLS to reach Redoubt's nodes and sentinels.");
  tls::declare_settings(settings, c.tls);
  add("bind", config::words(c.bind), "The addresses to listen on; one that starts with - may be missing.");
  add("dir", config::text(c.directory), "Where the sentinel keeps its id and its state.");
  add("peers", config::comma_list(raw.peers),
      "Every sentinel's HOST:PORT, this one included. An empty directory needs it, or `known-sentinel` lines.");
  add("join", config::boolean(c.options.site.announces),
      "Never found a fleet: seek out that of `peers`, and offer to vote in it.");
  add("host-name", control::host_name(c.options.site.host),
      "The fleet's name for this sentinel's machine; empty means the host of its address.");
  add("availability-zone", control::zone_name(c.options.site.zone), "The zone of this sentinel's machine.");
  add("store", config::choice(raw.store, {"quorum", "etcd"}), "Where the topology is kept: quorum or etcd.");
  add("etcd", config::comma_list(c.options.etcd), "The URLs of etcd's members, for the etcd store.");
  add("etcd-prefix", config::text(c.options.etcd_prefix), "What this fleet's keys in etcd start with.");
  add("etcd-user", config::text(c.options.etcd_user), "The user to log in as, if etcd asks for a login.");
  add("etcd-password", config::text(c.options.etcd_password), "The password of `etcd-user`.", true);
  add("etcd-password-file", config::text(raw.etcd_password_file),
      "A file that holds the password of `etcd-user`, in place of `etcd-password`.");
  add("etcd-ca-cert-file", config::text(raw.etcd_ca_cert_file),
      "The authorities that vouch for etcd, in place of `tls-ca-cert-file`.");
  add("etcd-cert-file", config::text(raw.etcd_client.cert_file),
      "The certificate to show to etcd, in place of the one shown to nodes.");
  add("etcd-key-file", config::text(raw.etcd_client.key_file), "The private key of `etcd-cert-file`.");
  add("fleet-secret-file", config::text(raw.secret_file),
      "A file that holds the fleet secret, in place of REDOUBT_FLEET_SECRET. It is read again every second.");
  add("protected-mode", config::boolean(c.protected_mode), "With no password set, serve only loopback clients.");
  add("enable-protected-commands", config::trust(c.protected_commands),
      "Who may change the voters or remove a managed group with `SENTINEL`: `no` (nobody), `yes` or `local`.");
  add("requirepass", config::text(raw.password), "The default user's password.", true);
  add("maxclients", config::integer(c.max_clients, 1, 1'000'000), "The most clients that are served at once.");
  add("logfile", config::text(raw.log_file), "The log's path; empty means standard output.");
  add("loglevel", config::choice(raw.log_level, {"debug", "verbose", "notice", "warning", "nothing"}),
      "The least severe messages that are logged.");
  add("pidfile", config::text(c.pid_file), "A file to write the process id to.");
  add("move-stall-timeout", config::integer(raw.move_stall_ms, 1, kDay),
      "Milliseconds without progress after which a slot move is aborted.");
  add("move-hold-timeout", config::integer(raw.move_hold_ms, 1, kDay),
      "Milliseconds for which a slot move may hold commands before it is aborted.");
  add("script-timeout", config::integer(c.script_timeout_ms, 1, kDay),
      "Milliseconds after which a notification or reconfiguration script is killed.");
  add("script-retry-delay", config::integer(c.script_retry_ms, 1, kDay),
      "Milliseconds before a failed script is first tried again; each later wait is twice as long.");
  settings.add_directive({.name = "sentinel",
                          .help = "A line of stock Sentinel's, such as `sentinel monitor NAME HOST PORT QUORUM`.",
                          .apply = [&lines](Words words) { return lines.apply(words); }});
  config::accept_stock_directives(settings);
}

void declare_clients(config::Settings& settings, Configuration& c, Raw& raw) {
  const auto add = [&](std::string_view name, config::Binding value, std::string_view help) {
    settings.add({.name = name, .value = std::move(value), .help = help, .startup_only = true});
  };
  os::declare_settings(settings, c.unix_socket);
  add("tcp-keepalive", config::integer(c.keepalive_seconds, 0, INT32_MAX),
      "Seconds of silence before TCP probes a client; 0 means never.");
  add("timeout", config::integer(c.idle_seconds, 0, INT32_MAX),
      "Seconds after which an idle client is closed, unless it has subscribed; 0 means never.");
  add("aclfile", config::text(c.acl_file), "A file of `user` lines, for ACL LOAD and ACL SAVE.");
  add("acl-pubsub-default", config::choice(c.all_channels, {"resetchannels", "allchannels"}),
      "Whether a new user may use every channel.");
  settings.add_directive(
      {.name = "user", .help = "An ACL user: its name, then its rules.", .apply = [&raw](Words words) -> Status {
         if (words.empty()) return error("a user needs a name");
         raw.users.emplace_back(words.begin(), words.end());
         return User().apply(words.subspan(1));
       }});
  settings.add_directive({.name = "rename-command",
                          .help = "`rename-command NAME NEW` renames a command; an empty new name disables it.",
                          .apply = [&c](Words words) -> Status {
                            if (words.size() != 2) return error("wrong number of arguments");
                            return c.command_names.rename(words[0], words[1]);
                          }});
}

net::Address own_address(const Configuration& c) {
  std::string host = c.bind.front().substr(c.bind.front().starts_with('-') ? 1 : 0);
  if (host == "*" || host == "::*" || host == "0.0.0.0" || host == "::") {
    char name[256] = {};
    ::gethostname(name, sizeof name - 1);
    host = c.options.announce_ip.empty() ? name : c.options.announce_ip;
  }
  return {host, static_cast<std::uint16_t>(c.tls_links.within_fleet(c.port) ? c.tls_links.port : c.port)};
}

bool is_own(const Configuration& c, const net::Address& address) {
  const net::Address& own = c.options.address;
  return address.port == own.port &&
         (address.host == own.host || net::is_loopback(address) || std::ranges::count(c.bind, address.host) > 0);
}

Status check_seeds(const Options& options, std::size_t sentinels) {
  topology::Topology trial{.voters = std::vector<topology::Voter>(sentinels)};
  for (const Seed& seed : options.seeds) {
    if (seed.primary.port == 0) return error("there is no 'sentinel monitor' line for '{}'", seed.name);
    if (seed.settings.quorum > 1 && options.peers.empty()) {
      return error("'{}' has a quorum of {}, but this sentinel knows no others: list every sentinel with --peers",
                   seed.name, seed.settings.quorum);
    }
    const topology::CreateGroup change{seed.name, {{.id = {seed.name}, .address = seed.primary}}, seed.settings};
    auto next = topology::apply(trial, change, {});
    if (!next) return error("cannot monitor '{}': {}", escape_controls(seed.name), next.error().reason);
    trial = next.take();
  }
  return {};
}

Status interpret_tls(Configuration& c, const Raw& raw) {
  if (c.port == 0 && c.tls_links.port == 0) return error("port and tls-port cannot both be 0");
  tls::Options for_etcd = c.tls;
  if (!raw.etcd_client.cert_file.empty() || !raw.etcd_client.key_file.empty()) for_etcd.client = raw.etcd_client;
  if (!raw.etcd_ca_cert_file.empty()) {
    for_etcd.ca_cert_file = raw.etcd_ca_cert_file;
    for_etcd.ca_cert_dir.clear();
  }
  // As in Redis, a relative path is from the directory.
  for (tls::Options* options : {&c.tls, &for_etcd}) {
    for (std::string* path : options->paths()) *path = std::filesystem::path(c.directory) / *path;
  }
  const auto is_https = [](const std::string& url) { return to_lower(url).starts_with("https:"); };
  if (std::ranges::any_of(c.options.etcd, is_https)) {
    c.etcd_tls = std::move(for_etcd);
  } else if (!raw.etcd_ca_cert_file.empty() || !raw.etcd_client.cert_file.empty()) {
    return error("etcd-ca-cert-file and etcd-cert-file need https URLs in --etcd");
  }
  return {};
}

Status interpret_etcd_login(Options& options, const Raw& raw) {
  if (!raw.etcd_password_file.empty()) {
    if (!options.etcd_password.empty()) return error("give etcd-password or etcd-password-file, not both");
    options.etcd_password = TRY(config::read_secret(nullptr, raw.etcd_password_file));
  }
  if (options.etcd_user.empty() != options.etcd_password.empty()) {
    return error("etcd-user goes together with etcd-password or etcd-password-file");
  }
  if (!options.etcd_user.empty() && options.etcd.empty()) return error("etcd-user needs --store etcd");
  return {};
}

Status interpret_users(Configuration& c, const Raw& raw) {
  if (!c.acl_file.empty() && !raw.users.empty())
    return error("users are declared both in the configuration and through aclfile");
  c.users.at("default") = User::with_all_rights(c.all_channels);
  for (const Words words : raw.users) TRY((c.users[words[0]] = User(c.all_channels)).apply(words.subspan(1)));
  if (!raw.password.empty()) TRY(c.users.at("default").apply(std::vector<std::string>{">" + raw.password}));
  return {};
}

Status interpret(Configuration& c, const Raw& raw, const SentinelLines& lines) {
  Options& options = c.options;
  if (c.bind.empty()) return error("bind needs an address");
  TRY(interpret_tls(c, raw));
  options.address = own_address(c);
  options.offered_host = net::host_to_offer(c.bind);
  if (options.offered_host == net::kCallingHost && net::is_host(options.announce_ip))
    options.offered_host = options.announce_ip;
  options.move_stall_timeout = Millis(raw.move_stall_ms);
  options.move_hold_timeout = Millis(raw.move_hold_ms);
  for (const std::string& text : raw.peers) {
    const Result<net::Address> address = net::parse_address(text);
    if (!address) return error("--peers: {}", address.error().message);
    options.peers.push_back(*address);
  }
  if (options.peers.empty()) options.peers = lines.known_sentinels;
  TRY(check_seeds(options, options.peers.size() + (raw.peers.empty() ? 1 : 0)));

  c.secret = TRY(control::FleetSecret::read(raw.secret_file));
  c.options.keyring->use(c.secret.values);
  if (options.site.announces && (options.peers.empty() || c.secret.values.empty())) {
    return error(
        "join needs the fleet's sentinels in --peers, and its secret in REDOUBT_FLEET_SECRET or fleet-secret-file");
  }
  c.may_found = !options.peers.empty();
  // Without the secret it cannot dial, even itself.
  if (c.secret.values.empty() && options.peers.size() == 1 && is_own(c, options.peers.front())) options.peers.clear();
  if (c.secret.values.empty() && !options.peers.empty()) {
    return error(
        "sentinels need the fleet secret to talk to each other: set REDOUBT_FLEET_SECRET or fleet-secret-file");
  }
  if ((raw.store == Raw::StoreKind::kEtcd) == options.etcd.empty())
    return error("--store etcd and --etcd URL,URL go together");
  for (std::string& url : options.etcd) {
    if (const Status usable = http::check_url(url); !usable) return error("--etcd: {}", usable.error().message);
    if (url.ends_with('/')) url.pop_back();
  }
  TRY(interpret_etcd_login(options, raw));
  if (!options.etcd_prefix.ends_with('/')) options.etcd_prefix += '/';
  return interpret_users(c, raw);
}

}  // namespace

Configuration configure(int argc, const char* const* argv) {
  Configuration c;
  Raw raw;
  SentinelLines lines(c.options);
  config::Settings settings;
  declare(settings, c, raw, lines);
  declare_clients(settings, c, raw);
  config::Loaded loaded = config::load_command_line(settings, argc, argv, {"redoubt-sentinel", kSummary});
  or_throw(interpret(c, raw, lines));
  c.file = loaded.file;

  log::set_level(raw.log_level);
  or_throw(prepare_directory(c.directory));
  // As in Redis, a relative path is from the directory.
  if (!raw.log_file.empty() && !raw.log_file.starts_with('/')) raw.log_file = c.directory + "/" + raw.log_file;
  for (std::string* path : {&c.pid_file, &c.acl_file, &c.unix_socket.path}) {
    if (!path->empty()) *path = std::filesystem::path(c.directory) / *path;
  }
  or_throw(log::open(raw.log_file));
  loaded.ignored.insert(loaded.ignored.end(), lines.ignored.begin(), lines.ignored.end());
  loaded.warn_of_ignored();
  if (!c.tls_links.any() && !c.etcd_tls) tls::warn_if_unused(c.tls, "tls-port");
  if (!c.secret.values.empty()) c.tls_links.warn_if_fleet_is_plain(c.port);
  if (c.bind == Configuration().bind && !std::ranges::all_of(c.options.peers, net::is_loopback)) {
    log::warn("This sentinel listens only on loopback, where peers on other machines cannot reach it: set bind");
  }
  return c;
}

}  // namespace redoubt::sentinel
