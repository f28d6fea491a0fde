#include "tests/sim/simulation.h"

#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <sstream>

#include "common/base/files.h"
#include "tests/sim/checks/health.h"

namespace redoubt::sim {
namespace {

constexpr Seconds kTimeToHeal{40};
constexpr unsigned kMostRealSeconds = 300;  // A program that spins would otherwise hang the run.

std::string encode(const Report& report) {
  std::string text = fmt::format("{} {}\n", report.fingerprint, report.tally.size());
  for (const auto& [kind, count] : report.tally) text += fmt::format("{} {}\n", kind, count);
  return text + report.violation;
}

Report decode(const std::string& text) {
  Report report;
  std::istringstream in(text);
  std::size_t kinds = 0;
  in >> report.fingerprint >> kinds;
  for (std::string kind; kinds-- > 0 && in >> kind;) in >> report.tally[kind];
  std::getline(in >> std::ws, report.violation, '\0');
  return report;
}

}  // namespace

bool Simulation::run_for(Micros duration) {
  fleet.world.run_for(duration);
  return violation().empty();
}

bool Simulation::run_until(const std::function<bool()>& condition, Micros patience) {
  for (const Instant deadline = fleet.world.now() + patience; !condition();) {
    if (fleet.world.now() > deadline || !run_for(Millis(17))) return false;
  }
  return violation().empty();
}

bool Simulation::await(const std::function<std::string()>& obstacle) {
  if (run_until([&] { return obstacle().empty(); }, kTimeToHeal)) return true;
  if (violation().empty()) fleet.world.fail("the fleet did not heal: " + obstacle());
  return false;
}

bool Simulation::build() {
  fleet.world.trace("{}", describe(fleet.scenario));
  fleet.start();
  person.start();
  return fleet.scenario.faults_from_birth || await([&] { return ailment_of(fleet, oracle.watch); });
}

void Simulation::start_clients() {
  clients.start();
  proxy_clients.start();
}

bool Simulation::serves_through_proxies_since(Instant then) {
  if (!await([&] { return proxy_clients.who_has_not_written_since(then); })) return false;
  proxy_clients.stop();
  return await([&] { return proxy_clients.who_waits(); });
}

bool Simulation::heal() {
  person.restore_everything();
  const Instant calm = fleet.world.now();
  const auto ailment = [&] { return ailment_of(fleet, oracle.watch); };
  const auto writes = [&]() -> std::string {
    return clients.wrote_every_key_since(calm) ? "" : "a key takes no writes; " + ailment();
  };
  if (!await(writes)) return false;
  clients.stop();
  if (!serves_through_proxies_since(calm) || !await(ailment)) return false;
  // Nothing may have been lost on the way.
  const Instant whole = fleet.world.now();
  clients.start();
  if (!await([&] { return clients.wrote_every_key_since(whole) ? "" : "a key takes no more writes; " + ailment(); }))
    return false;
  clients.stop();
  oracle.check_at_end();
  return violation().empty();
}

bool Simulation::run_storm() {
  if (!build()) return false;
  // Keys that were written before the cluster exists would be in the wrong groups.
  const auto start_when_ready = [this, started = false](const Topology&) mutable {
    if (oracle.watch.owner_of(kKeys - 1) != nullptr && !std::exchange(started, true)) start_clients();
  };
  if (fleet.scenario.faults_from_birth) {
    oracle.watch.changed.connect(start_when_ready);
  } else {
    start_clients();
  }
  nemesis.start();
  if (!run_for(fleet.scenario.storm)) return false;
  nemesis.relent();
  proxy_clients.calm_down();
  const bool has_healed = heal();
  for (const ProxyHost& host : fleet.proxies) {
    if (host.serving() == nullptr) continue;
    oracle.tally["stored_replies"] += host.serving()->proxy().stats().stored_replies;
    oracle.tally["resent_requests"] += host.serving()->proxy().stats().resent;
  }
  return has_healed;
}

Report simulate(const Scenario& scenario, const std::function<void(Simulation&)>& prepare) {
  const Descriptor result(::memfd_create("report", 0));
  std::fflush(stdout);
  const pid_t child = ::fork();
  REDOUBT_CHECK(child >= 0);
  if (child == 0) {
    ::alarm(kMostRealSeconds);
    Simulation& simulation = Simulation::create(scenario);
    prepare(simulation);
    simulation.run_storm();
    const Report report{simulation.violation(), simulation.fleet.world.fingerprint(), simulation.oracle.tally};
    std::_Exit(write_all(result.get(), encode(report)) ? EXIT_SUCCESS : EXIT_FAILURE);
  }
  int status = 0;
  ::waitpid(child, &status, 0);
  if (status != 0) return {.violation = fmt::format("a program crashed (wait status {})", status)};
  return decode(read_file(fmt::format("/proc/self/fd/{}", result.get())).take());
}

}  // namespace redoubt::sim
