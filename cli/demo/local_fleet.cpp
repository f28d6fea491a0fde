#include "cli/demo/local_fleet.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>

#include "cli/certs/authority.h"
#include "common/base/files.h"
#include "common/base/random.h"
#include "common/net/connection.h"
#include "common/os/asio_loop.h"
#include "common/setup/host_directory.h"
#include "common/tls/context.h"

namespace redoubt::cli {

namespace {

namespace fs = std::filesystem;

constexpr Seconds kStartTime{60};
constexpr Millis kPause{10};

sigset_t stop_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) sigaddset(&signals, number);
  return signals;
}

[[noreturn]] void become(std::vector<std::string> words, const Descriptor& log, pid_t parent) {
  setpgid(0, 0);  // Ctrl-C reaches only the launcher.
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent) _exit(1);
  const sigset_t signals = stop_signals();
  sigprocmask(SIG_UNBLOCK, &signals, nullptr);
  dup2(log.get(), STDOUT_FILENO);
  dup2(log.get(), STDERR_FILENO);
  std::vector<char*> argv;
  for (std::string& word : words) argv.push_back(word.data());
  argv.push_back(nullptr);
  execv(argv[0], argv.data());
  std::perror(argv[0]);
  _exit(127);
}

void end_process(pid_t child) {
  ::kill(child, SIGKILL);
  waitpid(child, nullptr, 0);
}

std::vector<std::string> with_site(std::vector<std::string> flags, const Pretence& site) {
  if (!site.host.empty()) flags.insert(flags.end(), {"--host-name", site.host, "--availability-zone", site.zone});
  return flags;
}

Outcome await_answer(const Api& api, const std::string& path, std::string_view failure,
                     const std::function<bool(const json::value&)>& will_do) {
  const Instant deadline = monotonic_now() + kStartTime;
  while (true) {
    const Result<json::value, Failure> answer = api.get(path);
    if (answer && will_do(*answer)) return {};
    if (interrupted(kPause) || monotonic_now() > deadline) return Failure(error("{}", failure));
  }
}

}  // namespace

bool interrupted(Millis time) {
  static bool seen = false;
  const sigset_t signals = stop_signals();
  const timespec wait{time.count() / 1000, time.count() % 1000 * 1'000'000};
  seen = seen || sigtimedwait(&signals, nullptr, &wait) > 0;
  return seen;
}

LocalFleet::LocalFleet(bool with_tls) : with_tls_(with_tls), token_("rdt_" + random_hex(32)), secret_(random_hex(48)) {
  const sigset_t signals = stop_signals();
  sigprocmask(SIG_BLOCK, &signals, nullptr);
}

LocalFleet::~LocalFleet() {
  for (const auto& [address, child] : children_) end_process(child);
  std::error_code ignored;
  if (!keep_files_ && !directory_.empty()) fs::remove_all(directory_, ignored);
}

Result<net::Address> LocalFleet::claim_address(std::uint16_t preferred_port) const {
  os::AsioLoop loop;
  auto listener = loop.listen({"127.0.0.1", preferred_port}, [](auto) {});
  if (listener) return (*listener)->address();
  return TRY(loop.listen({"127.0.0.1", 0}, [](auto) {}))->address();
}

Status LocalFleet::make_certificates() {
  TRY(ensure_authority(directory_ + "/tls"));
  for (const CertificateRequest& request : trial_requests()) TRY(issue_certificate(directory_ + "/tls", request));
  const tls::Options client{.own = {tls_file("client.crt"), tls_file("client.key")},
                            .ca_cert_file = tls_file("ca.crt")};
  tls_ = TRY(tls::Context::load(client, tls::Context::Use::kDialling));
  return {};
}

Status LocalFleet::launch(const std::string& part, const net::Address& address, std::vector<std::string> flags) {
  const std::string home = fmt::format("{}/{}-{}", directory_, part, address.port);
  TRY(prepare_directory(home));
  const Descriptor log(open((home + ".log").c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600));
  if (!log) return errno_error(home + ".log");
  const std::string program = fs::read_symlink("/proc/self/exe").replace_filename("redoubt-" + part);
  flags.insert(flags.begin(), {program, "--dir", home});
  const std::string port = std::to_string(address.port);
  if (part == "clusterd") {
    flags.insert(flags.end(), {"--listen", to_string(address), "--https", with_tls_ ? "yes" : "no"});
  } else if (part == "proxy") {
    flags.insert(flags.end(), {with_tls_ ? "--tls-listen" : "--listen", to_string(address)});
  } else {
    flags.insert(flags.end(), {"--bind", address.host, "--port", with_tls_ ? "0" : port});
    if (with_tls_) flags.insert(flags.end(), {"--tls-port", port});
  }
  if (with_tls_) {
    flags.insert(flags.end(), {"--tls-cluster", "yes", "--tls-ca-cert-file", tls_file("ca.crt"), "--tls-cert-file",
                               tls_file("redoubt.crt"), "--tls-key-file", tls_file("redoubt.key")});
  }
  const pid_t parent = getpid();
  const pid_t child = fork();
  if (child < 0) return errno_error("fork");
  if (child == 0) {
    unsetenv("REDOUBT_SENTINEL_PASS");  // It would be another fleet's.
    if (part != "proxy") {
      setenv("REDOUBT_FLEET_SECRET", secret_.c_str(), 1);
      setenv("REDOUBT_ADMIN_TOKEN", token_.c_str(), 1);
    }
    become(std::move(flags), log, parent);
  }
  children_[address] = child;
  const Instant deadline = monotonic_now() + kStartTime;
  while (!os::BlockingClient::dial(address, Seconds(1))) {
    if (waitpid(child, nullptr, WNOHANG) == child) children_.erase(address);
    if (!children_.contains(address) || interrupted(kPause) || monotonic_now() > deadline) {
      return error("{} did not start: see {}.log", program, home);
    }
  }
  return {};
}

Outcome LocalFleet::start(const std::vector<Pretence>& sites) {
  std::string pattern = fs::temp_directory_path() / "redoubt-demo-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) return Failure(errno_error(pattern));
  directory_ = pattern;
  const auto start_all = [&]() -> Status {
    TRY(replace_file(directory_ + "/admin.token", token_ + "\n", 0600));
    if (with_tls_) TRY(make_certificates());
    for (std::uint16_t port = 26379; sentinels_.size() < sites.size(); ++port) {
      sentinels_.push_back(TRY(claim_address(port)));
      peers_ += (peers_.empty() ? "" : ",") + net::to_string(sentinels_.back());
    }
    for (std::size_t i = 0; i < sites.size(); ++i) {
      TRY(launch("sentinel", sentinels_[i], with_site({"--peers", peers_}, sites[i])));
    }
    const net::Address daemon = TRY(claim_address(8080));
    url_ = (with_tls_ ? "https://" : "http://") + net::to_string(daemon);
    return launch("clusterd", daemon, {"--sentinels", peers_});
  };
  if (const Status started = start_all(); !started) return Failure(started.error());
  return await_answer(api(), "/topology", "the sentinels formed no quorum",
                      [](const json::value& topology) { return !topology.at("stale").as_bool(); });
}

Result<net::Address> LocalFleet::start_node(const Pretence& site) {
  const net::Address node = TRY(claim_address(next_node_port_++));
  std::vector<std::string> flags{"--managed", "yes"};
  if (!site.host.empty()) flags.insert(flags.end(), {"--sentinels", peers_});
  TRY(launch("server", node, with_site(flags, site)));
  return node;
}

Result<json::value, Failure> LocalFleet::add_group(const std::string& name, const std::vector<Pretence>& sites) {
  json::array addresses;
  for (const Pretence& site : sites) {
    const Result<net::Address> node = start_node(site);
    if (!node) return Failure(node.error());
    addresses.emplace_back(net::to_string(*node));
  }
  return api().send({"POST", "/groups", {{"name", name}, {"nodes", addresses}}});
}

Outcome LocalFleet::add_spare(const Pretence& site) {
  const Result<net::Address> node = start_node(site);
  if (!node) return Failure(node.error());
  return await_answer(
      api(), path_to("/hosts", site.host), "the spare did not announce itself",
      [&](const json::value& host) { return find_by(host.at("spares"), "address", net::to_string(*node)) != nullptr; });
}

Result<net::Address> LocalFleet::start_proxy(const std::string& name) {
  const net::Address proxy = TRY(claim_address(setup::kFirstProxyPort));
  TRY(launch("proxy", proxy, {"--name", name, "--sentinels", peers_}));
  return proxy;
}

void LocalFleet::kill_node(const net::Address& address) { end_process(children_.extract(address).mapped()); }

}  // namespace redoubt::cli
