#include "server/durability/persistence/file_job.h"

#include <algorithm>

#include "common/base/log.h"
#include "server/durability/persistence/child_process.h"
#include "server/durability/persistence/draft_file.h"
#include "server/engine/server.h"

namespace redoubt::server {

FileJob::FileJob(Server& server, std::string what, std::function<void()> on_end)
    : server_(server), what_(std::move(what)), on_end_(std::move(on_end)) {}

FileJob::~FileJob() = default;

Status FileJob::start(const std::string& draft_path, Write write, Publish publish) {
  REDOUBT_CHECK(!running());
  ++started;
  began_ = monotonic_now();
  Result<std::unique_ptr<DraftFile>> draft = DraftFile::create(draft_path);
  if (!draft) return record(draft.error());
  const DraftFile& file = **draft;
  Result<std::unique_ptr<ChildProcess>> child = ChildProcess::start(
      server_.loop(), {file.descriptor()}, [&] { return file.fill(write); },
      [this, publish = std::move(publish)](Status outcome) {
        if (outcome) outcome = publish(*draft_);
        last_seconds_ = current_seconds();
        cancel();
        std::ignore = record(outcome);
      });
  if (!child) return record(child.error());
  draft_ = draft.take();
  child_ = child.take();
  server_.took("fork", ChildProcess::latest_fork_time());
  log::info("{} started", what_);
  return {};
}

Status FileJob::run_now(const std::string& draft_path, Write write, const Publish& publish) {
  cancel();
  ++started;
  began_ = monotonic_now();
  return record([&]() -> Status {
    const std::unique_ptr<DraftFile> draft = TRY(DraftFile::create(draft_path));
    TRY(draft->fill(write));
    return publish(*draft);
  }());
}

void FileJob::cancel() {
  child_.reset();
  draft_.reset();
}

Status FileJob::record(Status outcome) {
  if (outcome) {
    log::info("{} finished in {} ms", what_, std::chrono::floor<Millis>(monotonic_now() - began_).count());
    failure_.reset();
    retry_delay_ = Seconds(0);
  } else {
    log::error("{} failed: {}", what_, outcome.error().message);
    failure_ = outcome.error();
    retry_delay_ = std::clamp(2 * retry_delay_, Seconds(1), Seconds(16));
    retry_at_ = monotonic_now() + retry_delay_;
  }
  on_end_();
  return outcome;
}

std::int64_t FileJob::current_seconds() const {
  return running() ? std::chrono::floor<Seconds>(monotonic_now() - began_).count() : -1;
}

}  // namespace redoubt::server
