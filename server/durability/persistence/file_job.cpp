#include "server/durability/persistence/file_job.h"

#include <algorithm>

#include "common/base/log.h"
#include "server/durability/persistence/draft_file.h"

namespace redoubt::server {

FileJob::FileJob(const Clock& clock, Disk& disk, net::Threads& threads, const LatencyEvents& took, std::string what,
                 std::function<void()> on_end)
    : clock_(clock), disk_(disk), threads_(threads), took_(took), what_(std::move(what)), on_end_(std::move(on_end)) {}

FileJob::~FileJob() = default;

Status FileJob::start(const std::string& draft_path, Write write, Publish publish) {
  REDOUBT_CHECK(!running());
  ++started;
  began_ = clock_.now();
  Result<std::unique_ptr<DraftFile>> draft = DraftFile::create(disk_, draft_path);
  if (!draft) return record(draft.error());
  const DraftFile& file = **draft;
  Result<std::unique_ptr<net::Child>> child = threads_.fork_to_file(
      file.file(), [&] { return file.fill(write); },
      [this, publish = std::move(publish)](Status outcome) {
        if (outcome) outcome = publish(*draft_);
        last_seconds_ = current_seconds();
        cancel();
        std::ignore = record(outcome);
      });
  if (!child) return record(child.error());
  draft_ = draft.take();
  child_ = child.take();
  took_("fork", threads_.forks().latest);
  log::info("{} started", what_);
  return {};
}

Status FileJob::run_now(const std::string& draft_path, Write write, const Publish& publish) {
  cancel();
  ++started;
  began_ = clock_.now();
  return record([&]() -> Status {
    const std::unique_ptr<DraftFile> draft = TRY(DraftFile::create(disk_, draft_path));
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
    log::info("{} finished in {} ms", what_, std::chrono::floor<Millis>(clock_.now() - began_).count());
    failure_.reset();
    retry_delay_ = Seconds(0);
  } else {
    log::error("{} failed: {}", what_, outcome.error().message);
    failure_ = outcome.error();
    retry_delay_ = std::clamp(2 * retry_delay_, Seconds(1), Seconds(16));
    retry_at_ = clock_.now() + retry_delay_;
  }
  on_end_();
  return outcome;
}

std::int64_t FileJob::current_seconds() const {
  return running() ? std::chrono::floor<Seconds>(clock_.now() - began_).count() : -1;
}

}  // namespace redoubt::server
