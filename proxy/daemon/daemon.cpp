#include "proxy/daemon/daemon.h"

#include <fmt/format.h>

#include "common/base/log.h"
#include "common/base/version.h"
#include "common/http/exposition.h"
#include "common/http/server.h"
#include "common/tls/accept.h"
#include "common/tls/startup.h"
#include "proxy/daemon/monitoring.h"
#include "proxy/daemon/routes_file.h"
#include "proxy/fleet/directory.h"

namespace redoubt::proxy {
namespace {

constexpr Seconds kFileRetryPeriod{5};
constexpr http::ServerLimits kMonitoringLimits{.body_bytes = 1024, .connections = 64};

http::Response text_response(int status, std::string_view text) {
  return {status,
          {{"Content-Type", "text/plain; charset=utf-8"}, {"X-Content-Type-Options", "nosniff"}},
          fmt::format("{}\n", text)};
}

}  // namespace

class Daemon::Parts {
 public:
  Parts(const net::Machine& machine, Configuration configuration)
      : configuration_(std::move(configuration)),
        loop_(machine.loop),
        tls_(configuration_.uses_tls()
                 ? tls::load_for_daemon(loop_, configuration_.tls, !configuration_.tls_listen.empty())
                 : nullptr),
        file_(configuration_.directory.empty()
                  ? nullptr
                  : std::make_unique<RoutesFile>(machine.disk, machine.threads, configuration_)),
        file_retry_(loop_),
        proxy_(loop_, machine.entropy, configuration_.clients, fleet_tls()),
        directory_(loop_, {.sentinels = configuration_.sentinels,
                           .name = configuration_.name,
                           .user = configuration_.sentinel_user,
                           .password = configuration_.sentinel_password,
                           .tls = fleet_tls(),
                           .remembered = file_ ? file_->read() : std::nullopt}) {
    for (const net::Address& address : configuration_.listen) listen(address, nullptr);
    for (const net::Address& address : configuration_.tls_listen) listen(address, tls_.get());
    if (configuration_.metrics_listen) serve_monitoring(*configuration_.metrics_listen);
    directory_.changed.connect([this](const tunnel::Routes& routes) {
      proxy_.follow(routes);
      if (file_) file_->write(routes);
    });
    directory_.troubled.connect([this](const std::string& cause) { proxy_.explain_no_routes(cause); });
    directory_.start();
    if (file_) file_retry_.every(kFileRetryPeriod, [this] { file_->retry(); });
  }

  void drain(std::function<void()> done) {
    listeners_.clear();
    log::info("Draining {} clients, for up to {} ms", proxy_.status().clients, configuration_.drain_timeout.count());
    proxy_.drain(configuration_.drain_timeout, std::move(done));
  }

  Proxy& proxy() { return proxy_; }

 private:
  const tls::Context* fleet_tls() const { return configuration_.tls_to_fleet ? tls_.get() : nullptr; }

  void listen(const net::Address& address, const tls::Context* tls) {
    const auto accept = [this](std::unique_ptr<net::Connection> connection) {
      if (const auto seconds = static_cast<int>(configuration_.keepalive.count())) connection->set_keepalive(seconds);
      proxy_.accept(std::move(connection));
    };
    listeners_.push_back(or_throw(loop_.listen(address, tls::after_handshake(loop_, tls, accept))));
    log::info("redoubt-proxy {} serves {} on {}{}", version(), configuration_.name,
              net::to_string(listeners_.back()->address()), tls == nullptr ? "" : " with TLS");
  }

  void serve_monitoring(const net::Address& address) {
    const auto on_request = [this](const http::Request& request, const std::shared_ptr<http::Responder>& responder) {
      responder->respond(answer(request));
    };
    const auto on_refusal = [](int status, std::string_view reason, const http::Request&) {
      return text_response(status, reason);
    };
    monitoring_ = or_throw(
        http::Server::open(loop_, address, kMonitoringLimits, {.on_request = on_request, .on_refusal = on_refusal}));
    log::info("Metrics are at http://{}/metrics", net::to_string(monitoring_->address()));
  }

  http::Response answer(const http::Request& request) const {
    const std::string path = request.target.substr(0, request.target.find('?'));
    if (path != "/metrics" && path != "/healthz") return text_response(404, "There are only /metrics and /healthz.");
    if (request.method != "GET" && request.method != "HEAD") {
      http::Response refusal = text_response(405, "Use GET.");
      refusal.headers.emplace_back("Allow", "GET, HEAD");
      return refusal;
    }
    if (path == "/healthz") {
      const std::vector<std::string> faults = health_faults(proxy_.status());
      return faults.empty() ? text_response(200, "ok") : text_response(503, fmt::to_string(fmt::join(faults, "\n")));
    }
    return {200,
            {{"Content-Type", std::string(http::kExpositionType)}},
            render_metrics({configuration_.name, proxy_.status(), proxy_.stats(), configuration_.clients.max_clients,
                            directory_.sentinels_reached()})};
  }

  const Configuration configuration_;
  net::EventLoop& loop_;
  std::unique_ptr<tls::Context> tls_;
  std::unique_ptr<RoutesFile> file_;
  net::Timer file_retry_;
  Proxy proxy_;
  Directory directory_;
  std::vector<std::unique_ptr<net::Listener>> listeners_;
  std::unique_ptr<http::Server> monitoring_;
};

Daemon::Daemon(const net::Machine& machine, Configuration configuration)
    : parts_(std::make_unique<Parts>(machine, std::move(configuration))) {}

Daemon::~Daemon() = default;

void Daemon::accept(std::unique_ptr<net::Connection> connection) { parts_->proxy().accept(std::move(connection)); }

void Daemon::drain(std::function<void()> done) { parts_->drain(std::move(done)); }

Proxy& Daemon::proxy() { return parts_->proxy(); }

}  // namespace redoubt::proxy
