#include "server/durability/persistence/proof.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "common/base/log.h"
#include "common/topology/json.h"

namespace redoubt::server {
namespace {

constexpr const char* kFile = "redoubt-proof.json";
// Overwritten in place, which needs no room on a full disk.
constexpr std::size_t kFileSize = 1024;
constexpr std::size_t kMostRuns = 6;

struct ProofFile {
  topology::GroupId group;
  std::vector<topology::RunId> runs;
  topology::Position reached;
  bool synced = false;
  std::string boot;
  // Of this file, unless the run had ended. A copy of a running node's directory lacks what the node confirmed later.
  std::uint64_t inode = 0;
};
REDOUBT_RECORD(ProofFile, group, runs, reached, synced, boot, inode)

// Empty if the system does not say.
const std::string& boot_id() {
  static const std::string id = [] {
    const Result<std::string> text = read_file("/proc/sys/kernel/random/boot_id");
    return text ? text->substr(0, text->find('\n')) : "";
  }();
  return id;
}

std::uint64_t inode() {
  struct stat facts{};
  return ::stat(kFile, &facts) == 0 ? facts.st_ino : 0;
}

}  // namespace

void Proof::inherit(const topology::GroupId& group, topology::Position loaded, bool intact) {
  const Result<std::string> text = read_file(kFile);
  const Result<ProofFile> record = text ? json::decode<ProofFile>(*text) : text.error();
  if (!record || record->group != group || loaded < record->reached) return;
  if (record->inode != 0 && record->inode != inode()) return;
  if (!record->synced && (record->boot.empty() || record->boot != boot_id())) return;
  // Only a power cut leaves a ragged end, after what was synced. Otherwise someone has cut the files or added to them.
  if (!intact && (!record->synced || record->inode == 0)) return;
  group_ = group;
  inherited_ = record->runs;
  if (inherited_.size() >= kMostRuns) inherited_.erase(inherited_.begin() + 1);
  const Status shared = store(record->synced ? Strength::kSynced : Strength::kWritten, record->reached, false);
  if (!shared) log::debug("{}", shared.error().message);
}

void Proof::serve(const topology::GroupId& group, const topology::RunId& recorded) {
  group_ = group;
  serving_ = true;
  std::erase_if(inherited_, [&](const topology::RunId& run) { return run != recorded; });
}

Status Proof::keep(Strength strength, topology::Position reached) {
  if (!serving_) return {};
  if (strength != Strength::kNone) {
    const Status stored = store(strength, reached, false);
    if (stored) return {};
    log::debug("{}", stored.error().message);
    if (strength_ <= strength) return {};
  }
  return strength_ == Strength::kNone ? Status() : erase();
}

void Proof::seal(topology::Position reached) {
  if (const Status stored = store(Strength::kSynced, reached, true); !stored) log::warn("{}", stored.error().message);
}

Status Proof::forget() {
  inherited_.clear();
  return erase();
}

Status Proof::store(Strength strength, topology::Position reached, bool sealed) {
  if (!file_) file_ = Descriptor(::open(kFile, O_WRONLY | O_CREAT | O_CLOEXEC, 0644));
  if (!file_) return errno_error(fmt::format("cannot open {}", kFile));
  ProofFile record{group_, inherited_, reached, strength == Strength::kSynced, boot_id(), sealed ? 0 : inode()};
  record.runs.push_back(run_);
  std::string text = fmt::format("{:<{}}\n", json::encode(record), kFileSize - 1);
  if (text == stored_) return {};
  stored_.clear();
  const bool must_sync = sealed || (strength == Strength::kSynced) != (strength_ == Strength::kSynced);
  strength_ = std::max(strength_, strength);
  if (::pwrite(file_.get(), text.data(), text.size(), 0) != std::ssize(text)) {
    return errno_error(fmt::format("cannot write {}", kFile));
  }
  if (must_sync && ::fdatasync(file_.get()) != 0) return errno_error(fmt::format("cannot sync {}", kFile));
  if (must_sync) TRY(rename_durably(kFile, kFile));  // Syncs its name.
  strength_ = strength;
  stored_ = std::move(text);
  return {};
}

Status Proof::erase() {
  stored_.clear();
  if (::truncate(kFile, 0) != 0 && errno != ENOENT) return errno_error(fmt::format("cannot empty {}", kFile));
  if (strength_ == Strength::kSynced && ::fsync(file_.get()) != 0) {
    return errno_error(fmt::format("cannot sync {}", kFile));
  }
  strength_ = Strength::kNone;
  return {};
}

}  // namespace redoubt::server
