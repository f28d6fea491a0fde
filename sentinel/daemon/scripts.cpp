#include "sentinel/daemon/scripts.h"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "common/base/log.h"

namespace redoubt::sentinel {
namespace {

constexpr std::size_t kLongestQueue = 256;
constexpr std::ptrdiff_t kMostAtOnce = 16;
constexpr int kMostAttempts = 10;
constexpr Millis kTendPeriod{50};

}  // namespace

void ScriptRunner::run(std::vector<std::string> arguments) {
  if (scripts_.size() == kLongestQueue) {
    const auto oldest = std::ranges::find(scripts_, 0, &PendingScript::process);
    log::warn("Too many scripts are queued: dropping a run of {}", oldest->arguments.front());
    scripts_.erase(oldest);
  }
  scripts_.push_back({.arguments = std::move(arguments), .time = clock_.now()});
  if (!timer_.pending()) timer_.after(Micros(0), [this] { tend(); });
}

void ScriptRunner::tend() {
  scripts_.remove_if([&](PendingScript& script) { return script.process != 0 && is_over(script); });
  auto running = std::ranges::count_if(scripts_, [](const PendingScript& script) { return script.process != 0; });
  scripts_.remove_if([&](PendingScript& script) {
    if (script.process != 0 || running == kMostAtOnce || clock_.now() < script.time) return false;
    ++running;
    return !start(script);
  });
  if (!scripts_.empty()) timer_.after(kTendPeriod, [this] { tend(); });
}

bool ScriptRunner::start(PendingScript& script) {
  std::vector<char*> arguments;
  for (std::string& argument : script.arguments) arguments.push_back(argument.data());
  arguments.push_back(nullptr);
  std::vector<char*> environment;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    if (!text.starts_with("REDOUBT_FLEET_SECRET=") && !text.starts_with("REDOUBT_ADMIN_TOKEN="))
      environment.push_back(*entry);
  }
  environment.push_back(nullptr);
  // A socket that is still connecting is not marked close-on-exec, and a script would keep its link open.
  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  ::posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
  const int failure =
      ::posix_spawn(&script.process, arguments[0], &actions, nullptr, arguments.data(), environment.data());
  ::posix_spawn_file_actions_destroy(&actions);
  if (failure != 0) on_event_("-script-error", fmt::format("{} 99 {}", script.arguments.front(), failure));
  script.time = clock_.now();
  ++script.attempts;
  return failure == 0;
}

bool ScriptRunner::is_over(PendingScript& script) {
  int status = 0;
  if (::waitpid(script.process, &status, WNOHANG) == 0) {
    if (clock_.now() - script.time > longest_run_) {
      on_event_("-script-timeout", fmt::format("{} {}", script.arguments.front(), script.process));
      ::kill(script.process, SIGKILL);
      script.time = clock_.now();
    }
    return false;
  }
  script.process = 0;
  const int signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
  const int code = WIFEXITED(status) ? WEXITSTATUS(status) : 0;
  if ((signal != 0 || code == 1) && script.attempts < kMostAttempts) {
    script.time = clock_.now() + first_retry_delay_ * (1 << (script.attempts - 1));
    return false;
  }
  if (signal != 0 || code != 0)
    on_event_("-script-error", fmt::format("{} {} {}", script.arguments.front(), signal, code));
  return true;
}

}  // namespace redoubt::sentinel
