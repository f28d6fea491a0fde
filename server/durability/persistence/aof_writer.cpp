#include "server/durability/persistence/aof_writer.h"

#include "server/data/keyspace/disposal.h"

namespace redoubt::server {

void AofWriter::switch_to(std::shared_ptr<File> file) {
  if (file_) dispose_later(std::move(file_));
  file_ = std::move(file);
  queue_.clear();
  file_bytes_ = 0;
  ++appended_;  // Whatever waits from now on waits for the new file.
}

Status AofWriter::write() {
  while (!queue_.empty()) {
    const std::size_t written = TRY(calls.writes.make(queue_.size(), [&] { return file_->write_some(queue_.view()); }));
    queue_.consume(written);
    file_bytes_ += written;
  }
  queue_.clear(1 << 20);
  return {};
}

bool AofWriter::start_sync(bool is_awaited) {
  const std::uint64_t written = appended_ - queue_.size();
  if (syncing_ || !file_ || written == sync_begun_) return false;
  syncing_ = true;
  const std::uint64_t bytes = written - std::exchange(sync_begun_, written);
  if (!worker_) worker_ = threads_.start_worker("aof-sync");
  worker_->post([this, file = file_, written, bytes, is_awaited] {
    DiskCalls& syncs = is_awaited ? calls.awaited_syncs : calls.other_syncs;
    const auto report = [this, written, synced = syncs.make(bytes, [&] { return file->sync_data(); })] {
      syncing_ = false;
      on_sync_(synced ? Result<Mark>(Mark{written}) : synced.error());
    };
    scheduler_.post(report, net::Urgency::kUrgent);
  });
  return true;
}

Status AofWriter::sync_now() {
  if (!file_) return {};
  // With a sync under way, or none for long, much of the file may be unsynced.
  return calls.writes.make(syncing_ ? file_bytes_ : appended_ - sync_begun_, [&] { return file_->sync_data(); });
}

}  // namespace redoubt::server
