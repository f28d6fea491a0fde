// Chooses the one daemon that does backups, through a key of the sentinels' store that also carries its board.
// The holder rewrites the key every second, and another takes over once it has stood still for three. Two may overlap
// for a moment, which is safe: they never write the same object. Without a quorum the holder goes on.
#pragma once

#include <functional>
#include <string>

#include "clusterd/fleet/record_store.h"
#include "clusterd/monitoring/backup_status.h"
#include "common/base/clock.h"

namespace redoubt::clusterd::backups {

class Duty {
 public:
  // `report` gives the board while this daemon holds the duty.
  Duty(const Clock& clock, RecordStore& store, std::string self, std::function<BackupBoard()> report);

  void tick(bool has_work, bool can_work);
  bool is_held() const { return is_held_; }
  bool is_certain() const;  // No other daemon can have taken over.
  bool is_unattended() const;
  const BackupBoard& board() const { return board_; }  // As last read or written.

 private:
  void read(bool may_claim);
  void write(const BackupBoard& board);

  const Clock& clock_;
  RecordStore& store_;
  const std::string self_;
  const std::function<BackupBoard()> report_;
  BackupBoard board_;
  std::uint64_t version_ = 0;
  bool had_work_ = false;
  bool is_held_ = false;
  bool is_asking_ = false;
  Instant next_turn_;
  Instant changed_at_;
  Instant idle_at_;  // When there was last no work.
};

}  // namespace redoubt::clusterd::backups
