// Appends to the AOF's newest file on the command thread, and syncs it on another.
// - A mark counts what has been appended. Marks only grow, across files too.
// - Bytes that the disk refused stay queued, in order, for the next write().
// - One sync runs at a time, and covers everything written before it began.
#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "common/base/byte_buffer.h"
#include "common/base/disk.h"
#include "common/net/scheduler.h"
#include "common/net/threads.h"
#include "server/protocol/disk_watch.h"

namespace redoubt::server {

class AofWriter {
 public:
  enum class Mark : std::uint64_t {};
  using OnSync = std::function<void(Result<Mark>)>;

  // `on_sync` may run during a long script, so that the clients who wrote before it get their replies.
  AofWriter(net::Scheduler& scheduler, net::Threads& threads, OnSync on_sync)
      : scheduler_(scheduler), threads_(threads), on_sync_(std::move(on_sync)) {}

  // Drops what is queued. With no file, later bytes are counted and dropped too.
  void switch_to(std::shared_ptr<File> file);
  void append(std::string_view bytes) {
    appended_ += bytes.size();
    if (file_) queue_.append(bytes);
  }
  Status write();
  // False if one is under way, or there is nothing to sync. `is_awaited` says that every reply waits for such syncs.
  bool start_sync(bool is_awaited);
  Status sync_now();

  Mark appended() const { return Mark{appended_}; }
  Mark written() const { return Mark{appended_ - queue_.size()}; }
  std::size_t queued() const { return queue_.size(); }
  bool syncing() const { return syncing_; }
  std::uint64_t file_bytes() const { return file_bytes_; }  // Written since switch_to().

  AofDiskCalls calls;

 private:
  net::Scheduler& scheduler_;
  net::Threads& threads_;
  OnSync on_sync_;
  std::shared_ptr<File> file_;
  ByteBuffer queue_;
  std::uint64_t appended_ = 0;
  std::uint64_t sync_begun_ = 0;
  std::uint64_t file_bytes_ = 0;
  bool syncing_ = false;
  std::unique_ptr<net::Worker> worker_;  // Made on first use.
};

}  // namespace redoubt::server
