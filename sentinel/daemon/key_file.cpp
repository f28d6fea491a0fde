#include "sentinel/daemon/key_file.h"

#include "common/base/paced_io.h"
#include "sentinel/daemon/journal_format.h"
#include "sentinel/daemon/journal_reserve.h"

namespace redoubt::sentinel {
namespace {

constexpr std::uint64_t kDeadBytesKept = 256 * 1024;

}  // namespace

KeyFile::KeyFile(net::Scheduler& scheduler, net::Threads& threads, Disk& disk, std::string directory, SentinelId id,
                 OnSynced on_synced)
    : scheduler_(scheduler),
      disk_(disk),
      directory_(std::move(directory)),
      id_(std::move(id)),
      on_synced_(std::move(on_synced)),
      writer_(threads.start_worker("keys")) {
  if (const Status loaded = disk.may_exist(path_) ? load() : Status(); !loaded) {
    throw StartupError(fmt::format("cannot use {}: {}", path_, loaded.error().message));
  }
}

Status KeyFile::load() {
  std::unique_ptr<File> file = TRY(disk_.open(path_, O_RDWR));
  KeyFileContents contents;
  TRY(file->view([&](std::string_view text) -> Status {
    contents = TRY(parse_key_file(text));
    return {};
  }));
  // The journal was moved away, and these are the votes of the sentinel that it belonged to.
  if (contents.id != id_) return disk_.rename_durably(path_, path_ + ".old");
  // The last run may have been killed before its sync, and this one answers on the strength of what it reads.
  TRY(file->sync_data());
  has_torn_tail_ = file->size() > contents.end;
  file_ = std::move(file);
  saved_ = std::move(contents.saved);
  index_ = std::move(contents.index);
  end_ = contents.end;
  return {};
}

void KeyFile::append(PersistKeys batch) {
  writer_->post([this, batch = std::move(batch)] {
    Status written = write(*batch.records);
    if (!written) written = error("cannot write {}: {}", path_, written.error().message);
    scheduler_.post([this, written] { on_synced_(written); });
    if (!written || end_ < std::max(2 * index_.live_bytes() + kDeadBytesKept, compact_from_)) return;
    compact_from_ = rewrite() ? 0 : end_ + end_ / 8;
  });
}

Status KeyFile::write(const std::vector<KeyRecord>& records) {
  TRY(keep_reserve(disk_, directory_));
  if (!file_) TRY(rewrite());
  if (!is_name_synced_) TRY(disk_.sync_name(path_));
  is_name_synced_ = true;
  if (has_torn_tail_) {
    TRY(file_->truncate(end_));
    TRY(file_->sync_data());
  }
  std::string lines;
  std::vector<KeyFileIndex::Span> spans;
  for (const KeyRecord& record : records) {
    const std::string line = key_file_line(record);
    spans.push_back({end_ + lines.size(), line.size()});
    lines += line;
  }
  has_torn_tail_ = true;
  TRY(file_->write_at(end_, lines));
  TRY(file_->sync_data());
  for (std::size_t i = 0; i < records.size(); ++i) index_.note(records[i], spans[i]);
  end_ += lines.size();
  has_torn_tail_ = !file_->write_at(end_, sync_mark());
  if (!has_torn_tail_) end_ += sync_mark().size();
  return {};
}

// Until the new name is synced a power cut brings back the old file, which has all that was answered.
Status KeyFile::rewrite() {
  const std::string draft_path = path_ + ".tmp";
  std::unique_ptr<File> draft = TRY(disk_.open(draft_path, O_RDWR | O_CREAT | O_TRUNC, 0600));
  KeyFileIndex index = index_;
  std::uint64_t end = 0;
  Status done = copy_live_lines(*draft, index, end);
  if (done) done = disk_.rename(draft_path, path_);
  if (!done) {
    std::ignore = disk_.remove(draft_path);
    return done;
  }
  const std::unique_ptr<File> old = std::exchange(file_, std::move(draft));
  index_ = std::move(index);
  end_ = end;
  has_torn_tail_ = false;
  is_name_synced_ = disk_.sync_name(path_).ok();
  if (old && is_name_synced_) shrink_if_abandoned(*old);
  return {};
}

Status KeyFile::copy_live_lines(File& draft, KeyFileIndex& index, std::uint64_t& end) {
  PacedWriter paced(draft);
  std::string pending = key_file_heading(id_);
  const auto flush = [&] {
    end += pending.size();
    return paced.write(std::exchange(pending, {}));
  };
  const auto copy_from = [&](std::string_view text) {
    Status copied;
    index.for_each_line([&](KeyFileIndex::Span& line) {
      if (!copied) return;
      const std::uint64_t from = std::exchange(line.offset, end + pending.size());
      pending += text.substr(from, line.size);
      if (pending.size() >= PacedWriter::kStepBytes) copied = flush();
    });
    return copied;
  };
  if (file_) TRY(file_->view(copy_from));
  pending += sync_mark();
  TRY(flush());
  return draft.sync();
}

}  // namespace redoubt::sentinel
