#include "cli/host/installation.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <pwd.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <thread>

#include "cli/framework/tls.h"
#include "cli/host/config_files.h"
#include "cli/host/services.h"
#include "common/base/random.h"
#include "common/certs/pem_files.h"
#include "common/config/command_line.h"
#include "common/os/asio_loop.h"
#include "common/setup/install_file.h"
#include "common/setup/renewal.h"

namespace redoubt::cli {
namespace {

constexpr const char* kServiceUser = "redoubt";
constexpr const char* kProxyServiceUser = "redoubt-proxy";
constexpr Seconds kTimeToServe{60};

struct Owner {
  uid_t user;
  gid_t group;
};

Result<Owner> find_user(const Folders& folders, const char* name) {
  const passwd* found = nullptr;
  if (folders.root.empty()) {
    found = getpwnam(name);
  } else if (std::FILE* users = std::fopen((folders.root + "/etc/passwd").c_str(), "re")) {
    do found = fgetpwent(users);
    while (found != nullptr && std::string_view(found->pw_name) != name);
    std::fclose(users);
  }
  if (found == nullptr) return error("there is no user {}: run share/redoubt/set-up-host first", name);
  return Owner{found->pw_uid, found->pw_gid};
}

Status make_directory(const std::string& path, Owner owner, mode_t mode = 0750) {
  const bool made = (::mkdir(path.c_str(), 0700) == 0 || errno == EEXIST) &&
                    ::chown(path.c_str(), owner.user, owner.group) == 0 && ::chmod(path.c_str(), mode) == 0;
  return made ? Status() : errno_error("cannot make " + path);
}

// Made on every host, since the cluster daemon's sandbox opens only a directory that is there when it starts.
Status make_proxy_directories(const Folders& folders, Owner service) {
  const gid_t proxies = TRY(find_user(folders, kProxyServiceUser)).group;
  const setup::ProxyDirectory directory = folders.host().proxies();
  TRY(make_directory(directory.path, {geteuid(), proxies}, 0755));
  TRY(make_directory(directory.generated(), {geteuid(), proxies}));
  // The cluster daemon is not in the proxies' group, so its files there must inherit that.
  return make_directory(directory.tls(), {service.user, proxies}, S_ISGID | 0755);
}

Status check_no_data(const Folders& folders) {
  std::error_code absent;
  for (const auto& entry : std::filesystem::directory_iterator(folders.data(), absent)) {
    const std::string name = entry.path().filename();
    const bool is_ours = name == "sentinel" || name == "clusterd" || name == "node" || name.starts_with("node-");
    if (!is_ours || std::filesystem::is_empty(entry.path(), absent)) continue;
    return error(
        "this host has run Redoubt before, and {} holds its data. Nothing was changed. To start anew, stop its "
        "services and move {} away",
        entry.path().string(), folders.data());
  }
  return {};
}

// So that the next command can place them. A repair may take one into a group at once.
Outcome check_nodes_are_known(const Api& api, const setup::HostSettings& settings) {
  const json::value spares = TRY(api.list("/spares"));
  for (std::int64_t i = 0; i < settings.nodes; ++i) {
    const std::string node = net::to_string({settings.address, static_cast<std::uint16_t>(setup::kFirstNodePort + i)});
    const json::value* spare = find_by(spares, "address", node);
    if ((spare != nullptr && spare->at("state") != "down") || api.get(path_to("/nodes", node))) continue;
    return Failure(Exit::kUnavailable, fmt::format("the sentinels have not reached node {}", node));
  }
  return {};
}

// Yields the voters.
Result<std::vector<net::Address>, Failure> ask_if_serving(const Api& api, const setup::HostSettings& settings) {
  const json::array sentinels = TRY(api.list("/sentinels"));
  TRY(check_nodes_are_known(api, settings));
  std::vector<net::Address> voters;
  for (const json::value& sentinel : sentinels) {
    if (Result<net::Address> address = net::parse_address(field(sentinel, "address"))) voters.push_back(address.take());
  }
  return voters;
}

Result<std::vector<net::Address>, Failure> wait_until_serving(const Api& api, const setup::HostSettings& settings) {
  const Instant deadline = monotonic_now() + kTimeToServe;
  while (true) {
    Result<std::vector<net::Address>, Failure> voters = ask_if_serving(api, settings);
    if (voters || voters.error().code != Exit::kUnavailable) return voters;
    if (monotonic_now() > deadline) {
      return Failure(Exit::kUnavailable,
                     fmt::format("the services run, but are not in touch with the fleet ({}). Check that the hosts "
                                 "reach each other's ports, then run this command again",
                                 voters.error().message));
    }
    std::this_thread::sleep_for(Millis(100));
  }
}

}  // namespace

Result<Installation> Installation::open() {
  const Folders folders = Folders::of_this_machine();
  Descriptor lock(::open(folders.etc().c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!lock && errno == ENOENT) return error("{} is missing: run share/redoubt/set-up-host first", folders.etc());
  if (!lock || ::access(folders.etc().c_str(), W_OK) != 0) {
    return errno_error(fmt::format("run this as root: cannot write in {}", folders.etc()));
  }
  if (::flock(lock.get(), LOCK_EX | LOCK_NB) != 0) return error("another `redoubt host` command is running here");
  Installation installation(folders, std::move(lock));
  if (std::filesystem::exists(folders.host().record())) installation.record_ = TRY(load_record(folders.host()));
  return installation;
}

Result<Api, Failure> Installation::api() const {
  const Result<std::string> token = config::read_secret("REDOUBT_ADMIN_TOKEN", folders_.admin_token());
  if (!token) return Failure(token.error());
  return Api(api_url(record_->settings), *token, TRY(trust_only(folders_.host().authority())));
}

Status Installation::check_ports(const setup::HostSettings& settings, std::int64_t first_node) const {
  std::vector<std::int64_t> ports;
  if (!record_ || record_->settings.address != settings.address) ports = {setup::kSentinelPort, setup::kApiPort};
  for (std::int64_t i = first_node; i < settings.nodes; ++i) ports.push_back(setup::kFirstNodePort + i);
  for (const setup::HostProxy& proxy : settings.proxies) {
    const bool has_it =
        record_ && std::ranges::count(record_->settings.proxies, proxy.port, &setup::HostProxy::port) > 0;
    if (!has_it) ports.push_back(proxy.port);
  }
  os::AsioLoop loop;
  for (const std::int64_t port : ports) {
    TRY(loop.listen({settings.address, static_cast<std::uint16_t>(port)}, [](auto) {}));
    if (!record_ && port != setup::kApiPort)
      TRY(loop.listen({"127.0.0.1", static_cast<std::uint16_t>(port)}, [](auto) {}));
  }
  return {};
}

Status Installation::prepare(const setup::HostSettings& settings) const {
  const Owner service = TRY(find_user(folders_, kServiceUser));
  TRY(check_no_data(folders_));
  TRY(check_config_files(folders_));
  TRY(check_ports(settings, 0));
  TRY(reload_units());
  const setup::HostDirectory directory = folders_.host();
  TRY(make_directory(directory.path, {geteuid(), service.group}));
  TRY(make_directory(directory.tls(), service));
  TRY(make_proxy_directories(folders_, service));
  if (certs::load<certs::Key>(directory.key())) return {};
  return setup::install_file(directory.key(), TRY(certs::Key::make()).pem(), 0600);
}

Status Installation::store_secrets(const setup::Welcome& welcome) {
  const setup::HostDirectory directory = folders_.host();
  TRY(setup::install_file(directory.authority(), welcome.authority, 0644));
  TRY(setup::install_file(directory.authority_key(), welcome.authority_key, 0600));
  TRY(setup::install_file(directory.login(), welcome.login, 0640));
  TRY(setup::install_file(directory.proxy_password(), welcome.proxy_password + "\n", 0640));
  notes_.push_back(fmt::format("{} now holds this fleet's secret.", folders_.fleet_secret()));
  return setup::install_file(folders_.fleet_secret(), fmt::format("{}\n", fmt::join(welcome.fleet_secrets, "\n")), 0640,
                             directory.path);
}

Status Installation::save(const setup::HostRecord& record) {
  TRY(save_record(folders_.host(), record));
  record_ = record;
  return {};
}

Status Installation::write_configs() {
  for (std::string& note : TRY(write_config_files(folders_, *record_))) {
    if (std::ranges::count(notes_, note) == 0) notes_.push_back(std::move(note));
  }
  return {};
}

Status Installation::start() {
  TRY(renew_certificates(folders_.host(), names_in_use(record_->settings), setup::kCertificateLifetime, wall_now()));
  if (!record_->settings.proxies.empty()) TRY(copy_certificates_to_proxies(folders_.host()));
  TRY(write_configs());
  TRY(start_services(record_->settings, record_->restart_due));
  setup::HostRecord started = *record_;
  started.restart_due = false;
  TRY(save(started));  // If a proxy fails to start, the next try must not restart the nodes again.
  TRY(start_proxies(started));
  started.outdated_proxies.clear();
  return save(started);
}

// What this changes in the config files matters only at the next start.
Status Installation::note_service(std::vector<net::Address> sentinels) {
  setup::HostRecord serving = *record_;
  serving.has_served = true;
  serving.other_sentinels = std::move(sentinels);
  TRY(save(serving));
  return write_configs();
}

Result<Api, Failure> Installation::bring_up() {
  if (const Status started = start(); !started) return Failure(started.error());
  Api own = TRY(api());
  const std::vector<net::Address> voters = TRY(wait_until_serving(own, record_->settings));
  if (const Status noted = note_service(voters); !noted) return Failure(noted.error());
  return own;
}

Result<setup::Welcome> make_fleet_secrets() {
  const certs::Key key = TRY(certs::Key::make());
  const certs::Certificate authority =
      TRY(certify_authority("Redoubt fleet " + random_hex(8), key, {wall_now(), setup::kAuthorityLifetime}));
  return setup::Welcome{.authority = authority.pem(),
                        .authority_key = key.pem(),
                        .fleet_secrets = {random_hex(64)},
                        .login = fmt::format("# Of nodes and sentinels. A host that joins gets a copy of this file.\n"
                                             "requirepass {}\n",
                                             random_hex(48)),
                        .proxy_password = random_hex(48)};
}

}  // namespace redoubt::cli
