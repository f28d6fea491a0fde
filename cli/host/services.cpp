#include "cli/host/services.h"

#include <fmt/format.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstring>

namespace redoubt::cli {
namespace {

Status systemctl(std::vector<std::string> words) {
  words.insert(words.begin(), "systemctl");
  std::vector<char*> argv;
  for (std::string& word : words) argv.push_back(word.data());
  argv.push_back(nullptr);
  std::fflush(stdout);
  pid_t child = 0;
  if (const int code = posix_spawnp(&child, argv[0], nullptr, nullptr, argv.data(), environ); code != 0) {
    return error("cannot run systemctl: {}. Without systemd, see docs/setting-up-by-hand.md", std::strerror(code));
  }
  int status = 0;
  if (waitpid(child, &status, 0) != child || status != 0) return error("`{}` failed", fmt::join(words, " "));
  return {};
}

Status start_unit(const std::string& unit, bool restart) {
  const Status started = systemctl({restart ? "restart" : "start", unit});
  if (started) return {};
  return error("{}. `journalctl -u {}` says why. Then run this command again", started.error().message, unit);
}

std::string proxy_unit(const std::string& name) { return fmt::format("redoubt-proxy@{}.service", name); }

}  // namespace

Status reload_units() { return systemctl({"daemon-reload"}); }

Status start_services(const setup::HostSettings& settings, bool restart) {
  std::vector<std::string> units{"redoubt-sentinel.service", "redoubt-clusterd.service"};
  for (std::int64_t i = 0; i < settings.nodes; ++i) {
    units.push_back(fmt::format("redoubt-server@{}.service", setup::kFirstNodePort + i));
  }
  std::vector<std::string> enable{"enable", "--quiet"};
  enable.insert(enable.end(), units.begin(), units.end());
  TRY(systemctl(enable));
  TRY(systemctl({"disable", "--quiet", "redoubt-server.service"}));  // With no port of its own, it could not start.
  // One at a time, so that a node that stops has a sentinel to hand over through.
  for (const std::string& unit : units) TRY(start_unit(unit, restart));
  return {};
}

Status start_proxies(const setup::HostRecord& record) {
  for (const std::string& name : record.outdated_proxies) {
    TRY(systemctl({"disable", "--quiet", proxy_unit(name)}));
    TRY(systemctl({"stop", proxy_unit(name)}));
  }
  for (const setup::HostProxy& proxy : record.settings.proxies) {
    TRY(systemctl({"enable", "--quiet", proxy_unit(proxy.name)}));
    TRY(start_unit(proxy_unit(proxy.name), /*restart=*/false));
  }
  return {};
}

}  // namespace redoubt::cli
