#include "server/durability/persistence/set_aside.h"

#include <fmt/chrono.h>

#include <algorithm>
#include <filesystem>

#include "common/base/log.h"
#include "common/base/text.h"
#include "server/durability/persistence/draft_file.h"
#include "server/engine/call.h"
#include "server/engine/client.h"

namespace redoubt::server {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kPrefix = "set-aside-";
constexpr Seconds kRescanPeriod{1};

std::string new_name(std::string_view suffix) {
  for (std::int64_t millis = count_of(wall_now());; ++millis) {
    std::string name =
        fmt::format("{}{:%Y%m%dT%H%M%S}.{:03}Z{}", kPrefix, fmt::gmtime(millis / 1000), millis % 1000, suffix);
    if (!may_exist(name)) return name;
  }
}

Status discard(Call& call) {
  if (call.client.connected()) return error("ERR use `redoubt node discard`");
  TRY(call.server.get<SetAside>().discard(call.args.next()));
  call.reply.ok();
  return {};
}

constexpr Command kSetAsideCommands[] = {
    {.name = "redoubt|discard",
     .arity = exactly(3),
     .flags = Flag::kAdmin | Flag::kNoScript | Flag::kLoading | Flag::kStale | Flag::kNoMulti | Flag::kHidden,
     .handler = discard,
     .syntax = "name",
     .summary = "Deletes data that the node has set aside."},
};

}  // namespace

SetAside::SetAside(Server& server)
    : job_(server, "setting the data aside", [this] {
        rescan();
        std::exchange(done_, nullptr)(job_.failure() ? Status(*job_.failure()) : Status());
      }) {
  server.add_commands("server", kSetAsideCommands);
  // An operator may move or delete them by hand.
  server.tick.connect([this] {
    if (!paths_.empty() && monotonic_now() - scanned_ >= kRescanPeriod) rescan();
  });
}

void SetAside::save(FileJob::Write write, std::function<void(Status)> done) {
  done_ = std::move(done);
  if (job_.running()) return;
  std::ignore = job_.start(fmt::format("temp-{}data.rdb", kPrefix), write, [](DraftFile& draft) -> Status {
    const std::string name = new_name(".rdb");
    TRY(draft.publish(name));
    log::warn("the data that this node held is set aside as {}", name);
    return {};
  });
}

Status SetAside::move(const std::vector<std::string>& files) {
  const std::string folder = new_name("");
  const Status moved = [&]() -> Status {
    for (const std::string& file : files) {
      const fs::path to = fs::path(folder) / file;
      std::error_code failure;
      fs::create_directories(to.parent_path(), failure);
      if (failure) return error("cannot create {}: {}", to.parent_path().string(), failure.message());
      TRY(rename_durably(file, to));
    }
    return rename_durably(folder, folder);  // Syncs its name.
  }();
  rescan();
  if (moved) log::warn("files that this node did not load are set aside in {}", folder);
  return moved;
}

Status SetAside::discard(std::string_view name) {
  const auto found =
      std::ranges::find_if(paths_, [&](const std::string& path) { return fs::path(path).filename() == name; });
  if (found == paths_.end()) return error("ERR nothing named {} is set aside", quote(name));
  std::error_code failure;
  std::vector<fs::path> files{*found};
  for (fs::recursive_directory_iterator at(*found, failure), end; at != end; at.increment(failure))
    files.push_back(*at);
  for (const fs::path& file : files) remove_file(file);  // Frees their blocks on another thread.
  fs::remove_all(*found, failure);
  rescan();
  if (failure) return error("ERR cannot delete {}: {}", quote(name), failure.message());
  log::warn("{} was discarded", quote(name));
  return {};
}

void SetAside::rescan() {
  scanned_ = monotonic_now();
  paths_.clear();
  std::error_code failure;
  for (fs::directory_iterator at(fs::current_path(failure), failure), end; at != end; at.increment(failure)) {
    if (at->path().filename().native().starts_with(kPrefix)) paths_.push_back(at->path());
  }
  std::ranges::sort(paths_);
}

}  // namespace redoubt::server
