// How backups are doing, as the one daemon that takes them tells all the others.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "common/base/time.h"
#include "common/topology/ids.h"

namespace redoubt::clusterd {

struct BackupStatus {
  std::string subject;
  UnixMillis since;  // From when backups have been expected.
  std::optional<UnixMillis> last_backup;
  std::optional<UnixMillis> stream_through;  // The latest moment that every group's stored stream reaches.
  std::optional<UnixMillis> verified_at;     // When everything was last read back.
  std::string error;                         // Of the last attempt at a backup.
  std::string stream_error;
  std::string upkeep_error;
  std::uint64_t damaged = 0;
  std::string damage;  // Of the first such object.

  std::optional<Millis> lag(UnixMillis now) const {
    return stream_through ? std::optional(std::max(now - *stream_through, Millis(0))) : std::nullopt;
  }
};
REDOUBT_RECORD(BackupStatus, subject, since, last_backup, stream_through, verified_at, error, stream_error,
               upkeep_error, damaged, damage)

struct BackupProgress {
  topology::JobId job;
  std::uint64_t slots_done = 0;
  std::uint64_t bytes_done = 0;
  std::uint64_t bytes_total = 0;
  Millis elapsed{};
};
REDOUBT_RECORD(BackupProgress, job, slots_done, bytes_done, bytes_total, elapsed)

struct BackupBoard {
  std::string holder;  // Empty while no daemon has work to do.
  std::string location;
  std::vector<BackupStatus> subjects;
  std::vector<BackupProgress> jobs;
};
REDOUBT_RECORD(BackupBoard, holder, location, subjects, jobs)

// The board, as this daemon knows it.
struct BackupOutlook {
  BackupBoard board;
  bool is_unattended = false;  // There has been work for a while, and no daemon does it.
  std::string location;        // This daemon's own destination, if it has one.

  const BackupStatus* find(const std::string& subject) const {
    for (const BackupStatus& status : board.subjects) {
      if (status.subject == subject) return &status;
    }
    return nullptr;
  }
};

}  // namespace redoubt::clusterd
