#include <fcntl.h>
#include <fmt/chrono.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <thread>

#include "cli/backup/manifest.h"
#include "cli/backup/operations.h"
#include "cli/backup/partial_backup.h"
#include "cli/backup/progress.h"
#include "cli/backup/rdb_summary.h"
#include "cli/backup/retention.h"
#include "common/aof/manifest.h"
#include "common/backup/key_requests.h"
#include "common/base/paced_io.h"
#include "common/base/text.h"
#include "common/rdb/reader.h"

namespace redoubt::cli {
namespace {

namespace fs = std::filesystem;

Result<std::int64_t> stream_offset(os::BlockingClient& node) {
  return backup::info_number(as_server(node), "replication", "master_repl_offset");
}

// So that the copy holds every write acknowledged before it began, and all of a slot that has just moved in.
Status await_primary(os::BlockingClient& replica, const Shard& shard) {
  os::BlockingClient primary = TRY(connect_to_node(shard, shard.primary));
  const std::int64_t wanted = TRY(stream_offset(primary));
  const Instant deadline = monotonic_now() + Seconds(30);
  while (TRY(stream_offset(replica)) < wanted) {
    if (monotonic_now() > deadline) return error("{} does not catch up with its primary", to_string(replica.address()));
    std::this_thread::sleep_for(Millis(20));
  }
  return {};
}

// A server sends blank lines while it prepares a copy.
Result<std::string> next_line(os::BlockingClient& node) {
  std::string line;
  while (line.empty()) line = TRY(node.read_line());
  return line;
}

Status download(os::BlockingClient& node, const std::string& path, BackupPart& part) {
  Progress progress(fmt::format("Copying {} from {}", part.group, part.node));
  // Valkey sends its newest format only to those that claim to read it. Other servers refuse the claim.
  std::ignore = node.call({"REPLCONF", "version", "9.1.0"});
  TRY(node.call({"REPLCONF", "capa", "eof", "rdb-only", "1"}));
  TRY(node.send_encoded(resp::encode_request({"PSYNC", "?", "-1"})));
  const std::string answer = TRY(next_line(node));
  const std::vector<std::string> words = split_words(answer).value_or(std::vector<std::string>());
  if (words.size() < 3 || words[0] != "+FULLRESYNC" || !TRY(next_line(node)).starts_with('$')) {
    return error("{} gave no copy: {}", part.node, escape_controls(answer));
  }
  part.taken_at = wall_now();
  part.replication_id = words[1];
  part.offset = parse_integer(words[2]).value_or(0);

  const std::unique_ptr<File> file = TRY(local_disk().open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600));
  PacedWriter paced(*file);
  // Parsing the copy as it arrives verifies it, and finds its end.
  rdb::Reader in([&](std::span<char> room) -> Result<std::size_t> {
    const std::size_t size = TRY(node.read(room));
    TRY(paced.write({room.data(), size}));
    progress.advance(size);
    return size;
  });
  RdbSummary contents;
  if (const Result<int> read = rdb::read_file(in, contents); !read) return error("{}: {}", path, read.error().message);
  part.keys = contents.keys;
  part.bytes = in.offset();
  TRY(file->truncate(part.bytes));
  TRY(file->sync());
  part.sha256 = TRY(sha256_of_file(path));
  return {};
}

Result<BackupPart> copy_from(const net::Address& address, const Shard& shard, const std::string& directory) {
  BackupPart part{.group = shard.group,
                  .origin = shard.origin,
                  .cluster = shard.cluster,
                  .slots = shard.slots,
                  .file = shard.group + ".rdb",
                  .node = to_string(address),
                  .epoch = shard.epoch};
  if (!aof::is_file_name(part.file)) return error("the name of group {} cannot name a file", quote(shard.group));
  os::BlockingClient node = TRY(connect_to_node(shard, address));
  if (address != shard.primary) TRY(await_primary(node, shard));
  TRY(download(node, directory + "/" + part.file, part));
  return part;
}

Result<BackupPart> copy_shard(const Shard& shard, const std::string& directory) {
  for (const net::Address& replica : shard.replicas) {
    Result<BackupPart> part = copy_from(replica, shard, directory);
    if (part) return part;
    fmt::print(stderr, "{}; trying another node\n", part.error().message);
  }
  return copy_from(shard.primary, shard, directory);
}

// The cluster's epoch, if the group still has all the slots that the backup expects in its file.
Result<std::uint64_t> check_slots(const Shard& shard, const Selection& selection, const FetchTopology& fetch_topology) {
  const std::vector<Shard> shards = TRY(find_shards(selection, fetch_topology));
  const auto now = std::ranges::find(shards, shard.group, &Shard::group);
  if (now != shards.end() && now->origin != shard.origin)
    return error("group {} was replaced during the backup", shard.group);
  if (now == shards.end() || !now->slots.contains(shard.slots)) {
    return error("slots left group {} during the backup; run it again once the move has ended", shard.group);
  }
  return now->cluster_epoch;
}

// Slots that were away when the copy was cut would be in no file, even if they are back by its end.
Result<BackupPart> copy_whole_shard(const Shard& shard, const std::string& directory, const Selection& selection,
                                    const FetchTopology& fetch_topology) {
  constexpr int kAttempts = 3;
  for (int attempt = 1; attempt <= kAttempts; ++attempt) {
    const std::uint64_t before = TRY(check_slots(shard, selection, fetch_topology));
    BackupPart part = TRY(copy_shard(shard, directory));
    // To leave and return takes two changes of owner.
    if (TRY(check_slots(shard, selection, fetch_topology)) < before + 2) return part;
    if (attempt < kAttempts) fmt::print(stderr, "Slots moved while {} was copied; copying it again\n", shard.group);
  }
  return error("slots kept moving while group {} was copied; run the backup again once the moves have ended",
               shard.group);
}

Result<BackupManifest> fill(const std::string& directory, const Selection& selection,
                            const FetchTopology& fetch_topology) {
  BackupManifest manifest{.format = BackupManifest::kFormat, .created_at = wall_now()};
  const std::vector<Shard> shards = TRY(find_shards(selection, fetch_topology));
  for (const Shard& shard : shards) {
    const BackupPart& part =
        manifest.parts.emplace_back(TRY(copy_whole_shard(shard, directory, selection, fetch_topology)));
    fmt::print("{}: {} keys, {} bytes, from {} at offset {}\n", part.group, part.keys, part.bytes, part.node,
               part.offset);
  }
  TRY(write_backup_manifest(directory, manifest));
  return manifest;
}

std::string name_for(UnixMillis time) {
  return fmt::format("{:%Y%m%dT%H%M%S}.{:03}Z", fmt::gmtime(count_of(time) / 1000), count_of(time) % 1000);
}

Status ship(const std::string& command, const std::string& backup) {
  ::setenv("REDOUBT_BACKUP", backup.c_str(), 1);
  std::fflush(stdout);
  const int status = std::system(command.c_str());
  if (status == 0) return {};
  return error("the ship command failed with status {}; the backup is in {}, and no older one was removed",
               WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), backup);
}

}  // namespace

Status take_backup(const BackupOptions& options, const FetchTopology& fetch_topology) {
  TRY(prepare_directory(options.directory));
  const std::string backup = fs::absolute(fs::path(options.directory) / name_for(wall_now())).lexically_normal();
  remove_leftovers(options.directory);
  PartialBackup draft = TRY(PartialBackup::begin(backup));
  const Result<BackupManifest> manifest = fill(draft.path(), options.selection, fetch_topology);
  if (!manifest) {
    draft.discard();
    return manifest.error();
  }
  TRY(draft.publish());
  if (!options.ship_command.empty()) TRY(ship(options.ship_command, backup));
  if (options.keep > 0) TRY(remove_old_backups(backup, *manifest, options.keep));
  fmt::print("Backup written to {}\n", backup);
  return {};
}

}  // namespace redoubt::cli
