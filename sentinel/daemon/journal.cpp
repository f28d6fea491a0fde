#include "sentinel/daemon/journal.h"

#include <boost/crc.hpp>

#include "common/base/text.h"
#include "sentinel/messages/codec.h"
#include "sentinel/options/keyring.h"

namespace redoubt::sentinel {
namespace {

constexpr std::string_view kMagic = "redoubt-sentinel-state";
constexpr int kJournalFormat = 1;
constexpr std::size_t kLeastRoom = 4 * 1024 * 1024;
constexpr std::size_t kChecksumSize = 9;

std::string checksum_of(std::string_view text) {
  boost::crc_32_type crc;
  crc.process_bytes(text.data(), text.size());
  return fmt::format("{:08x} ", crc.checksum());
}

std::string line_of(const JournalRecord& record) {
  const std::string json = encode(record);
  return checksum_of(json) + json + '\n';
}

std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(text.size(), line.size() + 1));
  return line;
}

bool is_intact(std::string_view line) {
  return line.size() > kChecksumSize && line.starts_with(checksum_of(line.substr(kChecksumSize)));
}

}  // namespace

Journal::Journal(net::Scheduler& scheduler, net::Threads& threads, Disk& disk, Entropy& entropy,
                 const std::string& directory, std::string_view store, OnSynced on_synced)
    : scheduler_(scheduler),
      disk_(disk),
      on_synced_(std::move(on_synced)),
      path_(directory + "/sentinel.state"),
      lock_(or_throw(disk.open(directory + "/sentinel.lock", O_RDWR | O_CREAT, 0600))),
      writer_(threads.start_worker("journal")) {
  if (!lock_->try_lock()) {
    throw StartupError(errno == EWOULDBLOCK ? fmt::format("another sentinel is using the directory {}", directory)
                                            : errno_error("cannot lock " + directory).message);
  }
  if (!disk.may_exist(path_)) {
    id_ = {entropy.hex(kIdDigits)};
  } else if (const Status loaded = load(or_throw(disk.read(path_)), store); !loaded) {
    throw StartupError(fmt::format("cannot use {}: {}", path_, loaded.error().message));
  }
  heading_ = fmt::format("{} {} {} {}\n", kMagic, kJournalFormat, id_.text, store);
  or_throw(rewrite());
}

Status Journal::load(std::string_view text, std::string_view store) {
  const Error damaged = error("it is damaged; move it away, then admit this sentinel with SENTINEL VOTER REPLACE");
  const std::vector<std::string> heading = split_words(take_line(text)).value_or(std::vector<std::string>());
  if (heading.size() < 2 || heading[0] != kMagic) return damaged;
  if (parse_integer(heading[1]) != kJournalFormat) {
    return error("it is in format {}, and this release reads {}", escape_controls(heading[1]), kJournalFormat);
  }
  if (heading.size() != 4) return damaged;
  if (heading[3] != store) return error("it belongs to the {} store, not to {}", escape_controls(heading[3]), store);
  id_ = {heading[2]};
  // The first record was written together with the heading, so it cannot be a torn one.
  for (bool first = true; first || !text.empty(); first = false) {
    const bool ended = text.find('\n') != std::string_view::npos;
    const std::string_view line = take_line(text);
    if (!is_intact(line)) return first || ended ? Status(damaged) : Status();
    TRY(saved_.replay(TRY(decode_record(line.substr(kChecksumSize)))));
  }
  return {};
}

Status Journal::rewrite() {
  const std::string contents = heading_ + line_of(saved_.as_record());
  TRY(disk_.replace(path_, contents, 0600));
  file_ = TRY(disk_.open(path_, O_WRONLY | O_APPEND));
  room_ = std::max(kLeastRoom, 4 * contents.size());
  return {};
}

void Journal::append(Persist record) {
  const std::lock_guard lock(mutex_);
  queue_.push_back(std::move(record));
  if (queue_.size() > 1) return;
  writer_->post([this] {
    if (broken_) return;
    const Status written = write_queued();
    broken_ = !written;
    if (broken_)
      scheduler_.post([this, why = error("cannot write {}: {}", path_, written.error().message)] { on_synced_(why); });
  });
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
    lines += line_of(*each.record);
    awaited = std::max(awaited, each.sequence);
  }
  TRY(file_->write(lines));
  if (awaited != 0) {
    TRY(file_->sync_data());
    scheduler_.post([this, awaited] { on_synced_(awaited); });
  }
  std::set<std::string> passwords = stored_passwords(saved_);
  for (const Persist& each : records) {
    TRY(saved_.replay(*each.record));
    passwords.merge(stored_passwords(saved_));
  }
  // A password that has been encrypted or removed must not linger in older lines.
  if (lines.size() >= room_ || passwords != stored_passwords(saved_)) return rewrite();
  room_ -= lines.size();
  return {};
}

}  // namespace redoubt::sentinel
