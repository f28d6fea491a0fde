// The file of a sentinel's votes on the keys other than the topology. It has a thread of its own.
// - Batches are appended. Once most of the file is dead, the live lines are copied to a new one.
// - A batch that fails leaves the file as it was, and is no reason to stop.
// - Nothing is written unless the journal's reserve is in place, so the keys never take the room that it needs.
#pragma once

#include "common/net/threads.h"
#include "sentinel/daemon/key_file_format.h"
#include "sentinel/io/io.h"

namespace redoubt::sentinel {

class KeyFile {
 public:
  using OnSynced = std::function<void(const Status&)>;  // Runs on the loop, once for each batch.

  // The journal must have locked the directory. Throws StartupError.
  KeyFile(net::Scheduler& scheduler, net::Threads& threads, Disk& disk, std::string directory, SentinelId id,
          OnSynced on_synced);

  SavedKeys take_saved() { return std::move(saved_); }
  void append(PersistKeys batch);

 private:
  Status load();
  Status write(const std::vector<KeyRecord>& records);
  Status rewrite();
  Status copy_live_lines(File& draft, KeyFileIndex& index, std::uint64_t& end);

  net::Scheduler& scheduler_;
  Disk& disk_;
  const std::string directory_;
  const std::string path_ = directory_ + "/sentinel.keys";
  const SentinelId id_;
  OnSynced on_synced_;
  SavedKeys saved_;

  // The writer's own.
  std::unique_ptr<File> file_;  // Null until there is something to keep.
  KeyFileIndex index_;
  std::uint64_t end_ = 0;
  std::uint64_t compact_from_ = 0;  // After a compaction has failed, the end at which to try again.
  bool has_torn_tail_ = false;
  bool is_name_synced_ = false;

  std::unique_ptr<net::Worker> writer_;
};

}  // namespace redoubt::sentinel
