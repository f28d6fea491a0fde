#include <algorithm>
#include <array>
#include <filesystem>
#include <set>

#include "cli/backup/manifest.h"
#include "cli/backup/operations.h"
#include "cli/backup/rdb_summary.h"
#include "cli/backup/shard_files.h"
#include "common/backup/key_requests.h"
#include "common/base/text.h"

namespace redoubt::cli {
namespace {

struct SourceFile {
  std::string path;
  SlotSet slots;
};

// A group and a cluster may share a name, so a name may begin with its kind.
std::string whole_of(const BackupPart& part) {
  return part.cluster.empty() ? "group/" + part.group : "cluster/" + part.cluster;
}

bool is_named(const BackupPart& part, const std::string& name) {
  return name.empty() || name == part.group || name == part.cluster || name == "group/" + part.group ||
         name == whole_of(part);
}

// Each by its plain name, unless that names something else too.
std::string choices_in(const std::vector<BackupPart>& parts) {
  std::set<std::string> choices;
  for (const BackupPart& part : parts) {
    const std::string& name = part.cluster.empty() ? part.group : part.cluster;
    const auto shares_it = [&](const BackupPart& other) {
      return is_named(other, name) && whole_of(other) != whole_of(part);
    };
    choices.insert(std::ranges::any_of(parts, shares_it) ? whole_of(part) : name);
  }
  std::string words;
  for (const std::string& choice : choices) words += " " + escape_controls(choice);
  return words;
}

Result<std::vector<SourceFile>> verify_backup(const std::string& path, const std::string& from, RdbSummary& contents) {
  const std::vector<BackupPart> parts = TRY(read_backup_manifest(path)).parts;
  std::vector<const BackupPart*> chosen;
  std::set<std::string> wholes;
  for (const BackupPart& part : parts) {
    if (!is_named(part, from)) continue;
    chosen.push_back(&part);
    wholes.insert(whole_of(part));
  }
  if (wholes.size() != 1) return error("choose what to restore with --from; the backup holds:{}", choices_in(parts));
  std::vector<SourceFile> files;
  for (const BackupPart* part : chosen) {
    TRY(verify_checksum(path, *part));
    files.push_back({path + "/" + part->file, part->slots});
    TRY(visit_rdb_file(files.back().path, "Verifying", contents));
  }
  return files;
}

Result<std::vector<SourceFile>> verify_sources(const RestoreOptions& options, RdbSummary& contents) {
  std::vector<SourceFile> files;
  for (const std::string& path : options.paths) {
    if (std::error_code ignored; std::filesystem::is_directory(path, ignored)) {
      if (options.paths.size() > 1) return error("{} is a directory: give one backup, or only RDB files", path);
      return verify_backup(path, options.from, contents);
    }
    files.push_back({path, SlotSet::all()});
  }
  if (!options.from.empty()) return Error{"--from chooses within a backup's directory, and not among RDB files"};
  TRY(verify_shard_files(options.paths, contents));
  return files;
}

// Sends requests to one primary in batches, and fails at the first refusal.
class Pipeline {
 public:
  explicit Pipeline(os::BlockingClient node) : node_(std::move(node)) {}

  Status add(std::uint64_t db, resp::Argv request) {
    if (std::exchange(db_, db) != db) TRY(add(db, std::array<std::string_view, 2>{"SELECT", std::to_string(db)}));
    resp::Writer(requests_).bulks(request);
    subjects_.emplace_back(request[0], request[1].substr(0, 256));
    return subjects_.size() >= 512 || requests_.size() >= (1 << 20) ? flush() : Status();
  }

  // For other requests, until the next add().
  Result<backup::Server> server() {
    TRY(flush());
    if (std::exchange(db_, 0) != 0) TRY(node_.call({"SELECT", "0"}));
    return as_server(node_);
  }

 private:
  Status flush() {
    TRY(node_.send_encoded(requests_.view()));
    requests_.clear();
    for (const auto& [command, subject] : std::exchange(subjects_, {})) {
      if (const resp::Value reply = TRY(node_.receive()); reply.is_error()) {
        return error("{} refused {} {}: {}", to_string(node_.address()), command, quote(subject),
                     escape_controls(reply.text));
      }
    }
    return {};
  }

  os::BlockingClient node_;
  ByteBuffer requests_;
  std::vector<std::pair<std::string_view, std::string>> subjects_;
  std::uint64_t db_ = 0;
};

class Restorer {
 public:
  explicit Restorer(const backup::Definitions& definitions) : definitions_(definitions) {}

  Status connect(const Shard& shard, std::uint64_t highest_db) {
    os::BlockingClient node = TRY(connect_to_node(shard, shard.primary));
    TRY(backup::check_empty(as_server(node)));
    TRY(definitions_.check_libraries(as_server(node)));
    removals_.push_back(TRY(backup::removals_of(as_server(node))));
    if (highest_db > 0) {
      TRY(node.call({"SELECT", std::to_string(highest_db)}));
      TRY(node.call({"SELECT", "0"}));
    }
    for (const Slot slot : shard.slots.slots()) owners_[index_of(slot)] = targets_.size();
    targets_.emplace_back(std::move(node));
    return {};
  }

  // Returns the number of keys sent.
  Result<std::uint64_t> restore(const std::vector<SourceFile>& files) {
    for (Pipeline& target : targets_) TRY(definitions_.load_libraries(TRY(target.server())));
    backup::KeyRequests keys(wall_now(), [&](std::uint64_t db, Slot slot, resp::Argv request) {
      return targets_[owners_[index_of(slot)]].add(db, request);
    });
    for (const SourceFile& file : files) {
      keys.slots = file.slots;
      TRY(visit_rdb_file(file.path, "Restoring", keys));
    }
    for (std::size_t i = 0; i < targets_.size(); ++i) {
      TRY(backup::check_nothing_removed(TRY(targets_[i].server()), removals_[i]));
    }
    return keys.sent;
  }

  Status create_indexes() { return definitions_.create_indexes(TRY(targets_.front().server())); }

 private:
  const backup::Definitions& definitions_;
  std::vector<Pipeline> targets_;
  std::vector<backup::Removals> removals_;  // Each target's, before the restore.
  std::vector<std::size_t> owners_ = std::vector<std::size_t>(kSlotCount);
};

}  // namespace

Status restore_backup(const RestoreOptions& options, const FetchTopology& fetch_topology) {
  RdbSummary contents;
  const std::vector<SourceFile> files = TRY(verify_sources(options, contents));
  fmt::print("Verified {}\n", contents.summary());

  const std::vector<Shard> shards = TRY(find_shards(options.selection, fetch_topology));
  const std::string& cluster = shards.front().cluster;
  if (cluster != options.selection.cluster) {
    return error("group {} is part of a cluster; restore with --cluster {}", shards.front().group, cluster);
  }
  if (!cluster.empty() && contents.highest_db > 0) {
    return error("the backup has keys in database {}, and a cluster has only database 0", contents.highest_db);
  }
  Restorer restorer(contents.definitions);
  for (const Shard& shard : shards) TRY(restorer.connect(shard, contents.highest_db));
  const Result<std::uint64_t> keys = restorer.restore(files);
  if (!keys) return error("{}. The target is partly filled: empty it before trying again", keys.error().message);
  fmt::print("Restored {} keys\n", *keys);
  return restorer.create_indexes();
}

}  // namespace redoubt::cli
