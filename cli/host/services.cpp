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
  for (const std::string& unit : units) {
    if (const Status started = systemctl({restart ? "restart" : "start", unit}); !started) {
      return error("{}. `journalctl -u {}` says why. Then run this command again", started.error().message, unit);
    }
  }
  return {};
}

}  // namespace redoubt::cli
