// A sentinel's directory: its id, and the journal of its votes. Writes happen on a thread of their own.
// - Records overwrite zeros that were synced beforehand, so a vote's sync never waits for the file system's own
// journal.
// - Before the zeros run out, a second thread prepares a compacted file with new ones. While that file takes the
//   journal's name, records go to both. So no vote waits for compaction, and either file holds all that was answered.
#pragma once

#include <functional>
#include <mutex>

#include "common/base/random.h"
#include "common/net/threads.h"
#include "sentinel/daemon/journal_format.h"
#include "sentinel/daemon/sync_times.h"
#include "sentinel/io/io.h"

namespace redoubt::sentinel {

class Journal {
 public:
  // Runs on the loop. After an error the sentinel must stop: it can no longer keep its promises.
  using OnSynced = std::function<void(Result<std::uint64_t> sequence)>;

  // The directory must exist. Throws StartupError.
  Journal(net::Scheduler& scheduler, net::Threads& threads, Disk& disk, Entropy& entropy, const std::string& directory,
          std::string_view store, OnSynced on_synced);

  const SentinelId& id() const { return id_; }
  const Saved& saved() const { return saved_; }  // Only before the first append().
  void append(Persist record);
  // Call it every second or so. When there are no votes to time, it starts a sync of another file, to time that.
  Millis measure_disk();

 private:
  struct Log {
    std::unique_ptr<File> file;
    std::uint64_t end = 0;         // Of its lines.
    std::uint64_t compact_at = 0;  // That end, once most of the zeros are used.

    Status write(std::string_view lines);
  };
  using LogPtr = std::shared_ptr<Log>;

  void to_upkeep(net::Task work);
  void to_writer(std::function<Status()> work);
  void post_to_writer(std::function<Status()> work);  // On the loop. A failure of the work is final.
  Status write_queued();
  Status write_durably(Log& log, std::string_view lines);
  Status write_and_sync(File& file, std::uint64_t offset, std::string_view bytes);

  // The steps of a compaction, in order. They take turns on the two threads.
  void compact_if_due();
  Result<LogPtr> draft(const Saved& saved) const;
  Status catch_up(const Result<LogPtr>& drafted);
  Status finish_compaction(const Status& renamed);
  void retry_compaction(const std::string& why);

  net::Scheduler& scheduler_;
  Disk& disk_;
  OnSynced on_synced_;
  const std::string directory_;
  const std::string path_ = journal_in(directory_);
  const std::string draft_path_ = journal_draft_in(directory_);
  const std::string store_;
  SentinelId id_;
  std::unique_ptr<File> lock_;
  bool probing_ = false;  // The loop's own, like the next.
  net::Timer retry_{scheduler_};

  // The writer's own.
  Saved saved_;
  LogPtr log_;
  LogPtr next_log_;  // While it is being renamed.
  bool compacting_ = false;
  std::optional<std::string> undrafted_;  // The lines that the draft under way lacks.
  bool holds_old_password_ = false;
  bool broken_ = false;

  std::mutex mutex_;
  std::vector<Persist> queue_;
  SyncTimes times_;

  std::unique_ptr<net::Worker> writer_;
  std::unique_ptr<net::Worker> upkeep_;
};

}  // namespace redoubt::sentinel
