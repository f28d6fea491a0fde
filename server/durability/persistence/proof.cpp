#include "server/durability/persistence/proof.h"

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

}  // namespace

const std::string& Proof::boot_id() {
  if (!boot_id_) boot_id_ = disk_.boot_id();
  return *boot_id_;
}

std::uint64_t Proof::inode() const { return disk_.status(kFile).value_or(FileStatus{}).inode; }

void Proof::inherit(const topology::GroupId& group, topology::Position loaded, bool intact) {
  const Result<std::string> text = disk_.read(kFile);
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
  if (!file_) file_ = TRY(disk_.open(kFile, O_WRONLY | O_CREAT));
  ProofFile record{group_, inherited_, reached, strength == Strength::kSynced, boot_id(), sealed ? 0 : inode()};
  record.runs.push_back(run_);
  std::string text = fmt::format("{:<{}}\n", json::encode(record), kFileSize - 1);
  if (text == stored_) return {};
  stored_.clear();
  const bool must_sync = sealed || (strength == Strength::kSynced) != (strength_ == Strength::kSynced);
  strength_ = std::max(strength_, strength);
  TRY(file_->write_at(0, text));
  if (must_sync) {
    TRY(file_->sync_data());
    TRY(disk_.sync_name(kFile));
  }
  strength_ = strength;
  stored_ = std::move(text);
  return {};
}

Status Proof::erase() {
  stored_.clear();
  if (!file_ && disk_.may_exist(kFile)) file_ = TRY(disk_.open(kFile, O_WRONLY));
  if (file_) TRY(file_->truncate(0));
  if (strength_ == Strength::kSynced) TRY(file_->sync());
  strength_ = Strength::kNone;
  return {};
}

}  // namespace redoubt::server
