#include "server/durability/persistence/aof_writer.h"

#include <unistd.h>

#include <cerrno>

#include "server/data/keyspace/disposal.h"

namespace redoubt::server {
namespace {

Status sync_file(const Descriptor& file) {
  return ::fdatasync(file.get()) == 0 ? Status() : errno_error("sync failed");
}

}  // namespace

void AofWriter::switch_to(std::shared_ptr<Descriptor> file) {
  if (file_) dispose_later(std::move(file_));
  file_ = std::move(file);
  queue_.clear();
  file_bytes_ = 0;
  ++appended_;  // Whatever waits from now on waits for the new file.
}

Status AofWriter::write() {
  while (!queue_.empty()) {
    const ssize_t written = ::write(file_->get(), queue_.data(), queue_.size());
    if (written < 0 && errno == EINTR) continue;
    if (written < 0) return errno_error("write failed");
    queue_.consume(written);
    file_bytes_ += written;
  }
  queue_.clear(1 << 20);
  return {};
}

bool AofWriter::start_sync() {
  const std::uint64_t written = appended_ - queue_.size();
  if (syncing_ || !file_ || written == sync_begun_) return false;
  syncing_ = true;
  sync_begun_ = written;
  if (!worker_) worker_ = os::start_worker("aof-sync");
  worker_->post([this, file = file_, written] {
    loop_.post([this, written, synced = sync_file(*file)] {
      syncing_ = false;
      on_sync_(synced ? Result<Mark>(Mark{written}) : synced.error());
    });
  });
  return true;
}

Status AofWriter::sync_now() { return file_ ? sync_file(*file_) : Status(); }

}  // namespace redoubt::server
