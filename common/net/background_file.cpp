#include "common/net/background_file.h"

#include <utility>

#include "common/base/log.h"

namespace redoubt::net {

void BackgroundFile::replace(Contents contents) {
  const std::lock_guard lock(mutex_);
  waiting_ = std::move(contents);
  if (!std::exchange(posted_, true)) writer_->post([this] { write(); });
}

void BackgroundFile::retry() {
  const std::lock_guard lock(mutex_);
  if (waiting_ && !std::exchange(posted_, true)) writer_->post([this] { write(); });
}

void BackgroundFile::write() {
  std::unique_lock lock(mutex_);
  Contents contents = std::exchange(waiting_, nullptr);
  posted_ = false;
  lock.unlock();
  if (!contents) return;
  const Status written = disk_.replace(path_, contents(), 0600);
  if (!std::exchange(complained_, !written) && !written) log::warn("{}", written.error().message);
  lock.lock();
  if (!written && !waiting_) waiting_ = std::move(contents);
}

}  // namespace redoubt::net
