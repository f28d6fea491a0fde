#include "server/durability/persistence/set_aside.h"

#include <fmt/chrono.h>

#include <algorithm>
#include <filesystem>

#include "common/base/log.h"
#include "common/base/text.h"
#include "server/durability/persistence/draft_file.h"
#include "server/engine/call.h"
#include "server/engine/client.h"
#include "server/engine/ticker.h"

namespace redoubt::server {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kPrefix = "set-aside-";
constexpr Seconds kRescanPeriod{1};

// Goes on past a failure, and returns the first.
Status remove_tree(Disk& disk, const std::string& path) {
  if (!disk.status(path).value_or(FileStatus{}).is_directory) return remove_file(disk, path);
  const std::vector<std::string> names = TRY(disk.list(path));
  Status outcome;
  for (const std::string& name : names) {
    const Status removed = remove_tree(disk, fs::path(path) / name);
    if (outcome) outcome = removed;
  }
  return outcome ? disk.remove(path) : outcome;
}

Status discard(Call& call) {
  if (call.client.connected()) return error("ERR use `redoubt node discard`");
  TRY(call.owner<SetAside>().discard(call.args.next()));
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

SetAside::SetAside(Registry& registry, const Clock& clock, Disk& disk, net::Threads& threads, Ticker& ticker,
                   const NodeFacts& facts)
    : clock_(clock),
      disk_(disk),
      facts_(facts),
      job_(clock, disk, threads, registry.took, "setting the data aside", [this] {
        rescan();
        std::exchange(done_, nullptr)(job_.failure() ? Status(*job_.failure()) : Status());
      }) {
  registry.commands.add("server", kSetAsideCommands, this);
  // An operator may move or delete them by hand.
  ticker.tick.connect([this] {
    if (!paths_.empty() && clock_.now() - scanned_ >= kRescanPeriod) rescan();
  });
}

std::string SetAside::new_name(std::string_view suffix) const {
  for (std::int64_t millis = count_of(clock_.wall());; ++millis) {
    std::string name =
        fmt::format("{}{:%Y%m%dT%H%M%S}.{:03}Z{}", kPrefix, fmt::gmtime(millis / 1000), millis % 1000, suffix);
    if (!disk_.may_exist(name)) return name;
  }
}

void SetAside::save(FileJob::Write write, std::function<void(Status)> done) {
  done_ = std::move(done);
  if (job_.running()) return;
  std::ignore = job_.start(fmt::format("temp-{}data.rdb", kPrefix), write, [this](DraftFile& draft) -> Status {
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
      TRY(disk_.make_directories(to.parent_path()));
      // A power cut must not keep the file's move and lose the folders that it moved into.
      for (fs::path made = to.parent_path(); !made.empty(); made = made.parent_path()) TRY(disk_.sync_name(made));
      TRY(disk_.rename_durably(file, to));
    }
    return {};
  }();
  rescan();
  if (moved) log::warn("files that this node did not load are set aside in {}", folder);
  return moved;
}

Status SetAside::discard(std::string_view name) {
  const auto found =
      std::ranges::find_if(paths_, [&](const std::string& path) { return fs::path(path).filename() == name; });
  if (found == paths_.end()) return error("ERR nothing named {} is set aside", quote(name));
  const Status removed = disk_.may_exist(std::string(name)) ? remove_tree(disk_, std::string(name)) : Status();
  rescan();
  if (!removed) return error("ERR cannot delete {}: {}", quote(name), removed.error().message);
  log::warn("{} was discarded", quote(name));
  return {};
}

void SetAside::rescan() {
  scanned_ = clock_.now();
  paths_.clear();
  const Result<std::vector<std::string>> names = disk_.list(".");
  if (!names) return;
  for (const std::string& name : *names) {
    if (name.starts_with(kPrefix)) paths_.push_back(fs::path(facts_.dir) / name);
  }
}

}  // namespace redoubt::server
