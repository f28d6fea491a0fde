#include "cli/host/choices.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "cli/host/proxies.h"
#include "common/base/text.h"
#include "common/certs/certificate.h"
#include "common/config/settings.h"
#include "common/control/site_settings.h"
#include "common/setup/this_machine.h"

namespace redoubt::cli {
namespace {

constexpr std::int64_t kMostNodes = 256;
constexpr std::int64_t kMemoryStep = 16 << 20;

Failure misuse(std::string message) { return {Exit::kUsage, std::move(message)}; }

Outcome check_dialled_name(std::string_view option, const std::string& name) {
  if (net::is_host(name) && certs::is_certifiable(name) && name.front() != '-' && name.front() != '.') return {};
  return misuse(fmt::format("{} takes an IP address or a DNS name, with no port, not {}", option, quote(name)));
}

Outcome check_own_address(const std::string& address) {
  TRY(check_dialled_name("--address", address));
  if (address == "0.0.0.0" || address == "::") return misuse("--address is the one that other hosts dial, not all");
  const Result<std::string> numeric = setup::address_toward({address, setup::kApiPort});
  if (numeric && net::is_loopback({*numeric}) && !net::is_loopback({address})) {
    return misuse(fmt::format("{} stands for loopback on this machine: give --address an IP address", address));
  }
  return {};
}

// By the daemons' own rule for that setting.
Outcome take_label(const Arguments& arguments, std::string_view option, const config::Binding& setting) {
  const Status taken = setting.set(arguments.has(option) ? arguments.text(option) : setting.get());
  return taken ? Outcome() : misuse(fmt::format("{}: {}", option, taken.error().message));
}

Status take_proxies(const Arguments& arguments, setup::HostSettings& settings) {
  if (arguments.has("--proxy") && arguments.has("--no-proxy")) return error("give --proxy or --no-proxy, not both");
  if (names_proxies(arguments)) settings.proxies = TRY(choose_proxies(arguments.texts("--proxy"), settings));
  return check_proxy_ports(settings);
}

}  // namespace

bool names_proxies(const Arguments& arguments) { return arguments.has("--proxy") || arguments.has("--no-proxy"); }

std::vector<Option> host_options() {
  return {text("--zone", "Its rack or availability zone. A group's nodes are put in different zones."),
          integer("--nodes", "How many nodes it runs, on ports from 6379. The default is the inviting host's, or 1."),
          text("--node-memory",
               "Each node's maxmemory, such as 2gb. The default is the inviting host's if that fits, or a share of "
               "40% of the machine's memory."),
          text("--address", "The IP address or DNS name at which hosts and applications reach it, if it has several."),
          text("--host-name", "Its name in the fleet. The default is the machine's."),
          texts("--alias", "Another name or address for its certificate, such as a load balancer's; may be repeated."),
          texts("--proxy",
                "NAME or NAME=PORT: run a proxy for that group or cluster, on a port from 7379; may be repeated. The "
                "default is the inviting host's."),
          flag("--no-proxy", "Run no proxy.")};
}

Result<setup::HostSettings, Failure> with_options(setup::HostSettings settings, const Arguments& arguments) {
  TRY(take_label(arguments, "--zone", control::zone_name(settings.zone)));
  TRY(take_label(arguments, "--host-name", control::host_name(settings.name)));
  if (settings.name.empty()) return misuse("--host-name: a host needs a name");
  if (arguments.has("--address")) {
    settings.address = arguments.text("--address");
    TRY(check_own_address(settings.address));
  }
  if (arguments.has("--alias")) settings.aliases = arguments.texts("--alias");
  for (const std::string& alias : settings.aliases) TRY(check_dialled_name("--alias", alias));
  settings.nodes = arguments.integer("--nodes").value_or(settings.nodes);
  if (settings.nodes > kMostNodes) return misuse(fmt::format("--nodes is at most {}", kMostNodes));
  if (arguments.has("--node-memory")) {
    settings.node_memory = config::parse_bytes(arguments.text("--node-memory")).value_or(0);
    if (settings.node_memory < kMemoryStep) return misuse("--node-memory takes a size from 16mb, such as 512mb or 2gb");
  }
  if (const Status taken = take_proxies(arguments, settings); !taken) return misuse(taken.error().message);
  return settings;
}

Result<std::string, Failure> choose_address(const std::optional<net::Address>& member) {
  if (member) {
    const Result<std::string> toward = setup::address_toward(*member);
    if (!toward) return Failure(Exit::kUnavailable, toward.error().message);
    return *toward;
  }
  std::vector<std::string> addresses = setup::machine_addresses();
  if (addresses.empty())
    return misuse("this machine has no address but loopback: for a trial, give --address 127.0.0.1");
  const auto is_v6 = [](const std::string& address) { return address.find(':') != std::string::npos; };
  if (!is_v6(addresses.front())) std::erase_if(addresses, is_v6);
  if (addresses.size() == 1) return addresses.front();
  return misuse(fmt::format("this machine has the addresses {}: say with --address which one the other hosts reach",
                            fmt::join(addresses, ", ")));
}

std::int64_t memory_for_nodes() { return std::int64_t{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGESIZE) / 2; }

std::int64_t choose_node_memory(std::int64_t nodes, std::int64_t preferred) {
  const std::int64_t most = memory_for_nodes() / std::max<std::int64_t>(nodes, 1);
  if (preferred > 0 && preferred <= most) return preferred;
  return std::max(kMemoryStep, most / 5 * 4 / kMemoryStep * kMemoryStep);
}

}  // namespace redoubt::cli
