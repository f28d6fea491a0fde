// A sentinel's directory: its id, and the journal of its votes. Writes happen on a thread of their own.
// The file is lines of "<checksum> <JSON>", after a first line that gives the format, the id and the store.
// A torn last line is dropped, since nothing was answered on the strength of it; damage elsewhere stops the start.
#pragma once

#include <functional>
#include <mutex>

#include "common/base/random.h"
#include "common/net/threads.h"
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

 private:
  Status load(std::string_view text, std::string_view store);
  Status rewrite();
  Status write_queued();

  net::Scheduler& scheduler_;
  Disk& disk_;
  OnSynced on_synced_;
  std::string path_;
  std::string heading_;
  SentinelId id_;
  std::unique_ptr<File> lock_;

  // The writer's own.
  Saved saved_;
  std::unique_ptr<File> file_;
  std::size_t room_ = 0;  // Bytes until the next rewrite.
  bool broken_ = false;

  std::mutex mutex_;
  std::vector<Persist> queue_;
  std::unique_ptr<net::Worker> writer_;
};

}  // namespace redoubt::sentinel
