#include "sentinel/daemon/journal.h"

#include "common/base/paced_io.h"
#include "sentinel/daemon/journal_reserve.h"
#include "sentinel/options/keyring.h"

namespace redoubt::sentinel {
namespace {

constexpr std::size_t kLeastRoom = 256 * 1024;
constexpr Millis kIdleBeforeProbe{1500};
constexpr Seconds kCompactionRetry{5};

}  // namespace

Journal::Journal(net::Scheduler& scheduler, net::Threads& threads, Disk& disk, Entropy& entropy,
                 const std::string& directory, std::string_view store, OnSynced on_synced)
    : scheduler_(scheduler),
      disk_(disk),
      on_synced_(std::move(on_synced)),
      directory_(directory),
      store_(store),
      lock_(or_throw(disk.open(directory + "/sentinel.lock", O_RDWR | O_CREAT, 0600))),
      writer_(threads.start_worker("journal")),
      upkeep_(threads.start_worker("journal-upkeep")) {
  if (!lock_->try_lock()) {
    throw StartupError(errno == EWOULDBLOCK ? fmt::format("another sentinel is using the directory {}", directory)
                                            : errno_error("cannot lock " + directory).message);
  }
  if (disk.may_exist(path_)) {
    Result<JournalContents> loaded = parse_journal(or_throw(disk.read(path_)), store);
    if (!loaded) throw StartupError(fmt::format("cannot use {}: {}", path_, loaded.error().message));
    id_ = loaded->id;
    saved_ = loaded.take().saved;
  } else {
    id_ = {entropy.hex(kIdDigits)};
  }
  log_ = or_throw(draft(saved_));
  or_throw(disk.rename_durably(draft_path_, path_));
}

// Past the zeros the file just grows, which is as safe, and slower.
Status Journal::Log::write(std::string_view lines) {
  TRY(file->write_at(end, lines));
  end += lines.size();
  return {};
}

// Any thread may call these two. They pass through the loop, so that no worker is given work while it is destroyed.
void Journal::to_upkeep(net::Task work) {
  scheduler_.post([this, work = std::move(work)]() mutable { upkeep_->post(std::move(work)); });
}

void Journal::to_writer(std::function<Status()> work) {
  scheduler_.post([this, work = std::move(work)]() mutable { post_to_writer(std::move(work)); });
}

void Journal::post_to_writer(std::function<Status()> work) {
  writer_->post([this, work = std::move(work)] {
    if (broken_) return;
    const Status done = work();
    broken_ = !done;
    if (broken_)
      scheduler_.post([this, why = error("cannot write {}: {}", path_, done.error().message)] { on_synced_(why); });
  });
}

void Journal::append(Persist record) {
  const std::lock_guard lock(mutex_);
  queue_.push_back(std::move(record));
  if (queue_.size() == 1) post_to_writer([this] { return write_queued(); });
}

Status Journal::write_queued() {
  std::vector<Persist> records;
  {
    const std::lock_guard lock(mutex_);
    records.swap(queue_);
  }
  std::string lines;
  std::uint64_t awaited = 0;
  for (const Persist& each : records) {
    lines += journal_line(*each.record);
    awaited = std::max(awaited, each.sequence);
  }
  for (Log* const log : {log_.get(), next_log_.get()}) {
    if (log != nullptr) TRY(awaited != 0 ? write_durably(*log, lines) : log->write(lines));
  }
  if (awaited != 0) scheduler_.post([this, awaited] { on_synced_(awaited); });
  if (undrafted_) *undrafted_ += lines;
  for (const Persist& each : records) {
    const Saved before{.value = saved_.value, .chosen = saved_.chosen};
    TRY(saved_.replay(*each.record));
    // A password that has been encrypted or removed must not linger in older lines.
    holds_old_password_ = holds_old_password_ || drops_a_password(before, saved_);
  }
  compact_if_due();
  return {};
}

Status Journal::write_durably(Log& log, std::string_view lines) {
  TRY(write_and_sync(*log.file, log.end, lines));
  log.end += lines.size();
  return log.write(sync_mark());
}

// Times the write too, since a frozen file system holds that up.
Status Journal::write_and_sync(File& file, std::uint64_t offset, std::string_view bytes) {
  std::unique_lock lock(mutex_);
  const Instant began = scheduler_.now();
  times_.begin(began);
  lock.unlock();
  Status synced = file.write_at(offset, bytes);
  if (synced) synced = file.sync_data();
  lock.lock();
  times_.end(began, scheduler_.now());
  return synced;
}

Millis Journal::measure_disk() {
  const std::lock_guard lock(mutex_);
  if (!probing_ && times_.is_idle(scheduler_.now(), kIdleBeforeProbe)) {
    probing_ = true;
    upkeep_->post([this] {
      // A disk that fails is left for a vote to find.
      std::ignore = write_and_sync(*lock_, 0, "\n");
      scheduler_.post([this] { probing_ = false; });
    });
  }
  return times_.slowest(scheduler_.now());
}

void Journal::compact_if_due() {
  if (compacting_ || (log_->end < log_->compact_at && !holds_old_password_)) return;
  compacting_ = true;
  holds_old_password_ = false;
  undrafted_.emplace();
  to_upkeep([this, saved = saved_] { to_writer([this, drafted = draft(saved)] { return catch_up(drafted); }); });
}

Result<Journal::LogPtr> Journal::draft(const Saved& saved) const {
  const std::string opening = journal_opening({id_, saved}, store_);
  const std::size_t room = std::max(kLeastRoom, 2 * opening.size());
  std::unique_ptr<File> file;
  const auto write = [&]() -> Status {
    file = TRY(disk_.open(draft_path_, O_WRONLY | O_CREAT | O_TRUNC, 0600));
    PacedWriter paced(*file);
    TRY(paced.write(opening));
    // Space that is only reserved would not do: the first write to each block would change the file's metadata.
    TRY(paced.write(std::string(room, '\0')));
    return file->sync();
  };
  Status written = write();
  if (!written && release_reserve(disk_, directory_)) written = write();
  if (written) return std::make_shared<Log>(Log{std::move(file), opening.size(), opening.size() + room / 4 * 3});
  std::ignore = disk_.remove(draft_path_);
  return error("{}: {}", draft_path_, written.error().message);
}

Status Journal::catch_up(const Result<LogPtr>& drafted) {
  const std::string lines = *std::exchange(undrafted_, std::nullopt);
  if (!drafted) {
    // The zeros that are left take votes even on a full disk.
    scheduler_.post([this, why = drafted.error().message] { retry_compaction(why); });
    return {};
  }
  next_log_ = *drafted;
  if (!lines.empty()) TRY(write_durably(*next_log_, lines));
  to_upkeep([this] {
    to_writer([this, renamed = disk_.rename_durably(draft_path_, path_)] { return finish_compaction(renamed); });
  });
  return {};
}

Status Journal::finish_compaction(const Status& renamed) {
  if (!renamed) return renamed;
  to_upkeep([old = std::exchange(log_, std::exchange(next_log_, nullptr))] {
    shrink_if_abandoned(*old->file);
    old->file.reset();
  });
  compacting_ = false;
  compact_if_due();
  return {};
}

void Journal::retry_compaction(const std::string& why) {
  log::warn("Cannot compact the journal, and will try again: {}", why);
  retry_.after(kCompactionRetry, [this] {
    post_to_writer([this] {
      compacting_ = false;
      log_->compact_at = 0;
      compact_if_due();
      return Status();
    });
  });
}

}  // namespace redoubt::sentinel
