#include "common/control/fleet_secret.h"

#include <filesystem>

#include "common/base/files.h"
#include "common/base/log.h"
#include "common/base/split.h"
#include "common/config/command_line.h"
#include "common/config/statement.h"

namespace redoubt::control {

Result<FleetSecret::Source> FleetSecret::read(const std::string& path) {
  Source source{.path = path};
  if (path.empty()) {
    std::string value = TRY(config::read_secret("REDOUBT_FLEET_SECRET", ""));
    if (!value.empty()) source.values.push_back(std::move(value));
    return source;
  }
  const std::string text = TRY(read_file(path));
  for (const std::string_view line : config::split_lines(text)) {
    if (!trim(line).empty()) source.values.emplace_back(trim(line));
  }
  if (source.values.empty()) return error("{} is empty: it should hold a secret", path);
  if (source.values.size() > kMostValues) {
    return error("{} must hold a secret on one line, or two while one replaces the other", path);
  }
  return source;
}

FleetSecret::FleetSecret(net::EventLoop& loop, Source source, OnChange on_change)
    : source_(std::move(source)), on_change_(std::move(on_change)), timer_(loop) {
  std::error_code ignored;
  // A pipe can be read only once.
  if (std::filesystem::is_regular_file(source_.path, ignored)) timer_.every(Seconds(1), [this] { read_again(); });
}

std::vector<std::string> FleetSecret::values() const {
  const std::lock_guard lock(mutex_);
  return source_.values;
}

void FleetSecret::read_again() {
  const Result<Source> now = read(source_.path);
  const std::string complaint = now ? "" : now.error().message;
  if (std::exchange(complaint_, complaint) != complaint && !now) log::warn("Keeping the fleet secret: {}", complaint);
  if (!now || now->values == source_.values) return;
  {
    const std::lock_guard lock(mutex_);
    source_.values = now->values;
  }
  const auto in_use = [path = source_.path, count = now->values.size()] {
    log::info("Reloaded {}, which holds {}", path, count == 1 ? "one secret" : "two secrets");
  };
  on_change_ ? on_change_(in_use) : in_use();
}

}  // namespace redoubt::control
