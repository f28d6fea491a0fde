// Puts lost sentinels and lost quorum on record, as soon as the store takes changes.
// A sentinel that was without a majority may only have been cut off. The fleet had lost its quorum if no other sentinel
// has had a majority for longer than this one.
#pragma once

#include <map>
#include <set>

#include "sentinel/store/store.h"

namespace redoubt::sentinel {

class RollCall {
 public:
  RollCall(Io& io, const Peers& peers, Store& store);

  // How long this sentinel has had a majority, brief lapses aside.
  Millis majority_for() const { return majority_since_ ? io_.since(*majority_since_) : Millis(0); }

 private:
  struct Lapse {
    Instant began;
    std::optional<UnixMillis> at;  // Nothing if this sentinel started without a majority.
    std::set<SentinelId> missing;
  };

  void review();
  void note_lapse();
  void note_majority();
  void report_loss();
  void report_sentinels();
  void submit(Change change);

  Io& io_;
  const Peers& peers_;
  Store& store_;
  Alarm alarm_;
  std::optional<Instant> majority_since_;
  std::optional<Lapse> lapse_;
  std::optional<ReportQuorumLoss> unreported_;
  std::map<SentinelId, Instant> differs_since_;  // Those that are not as the record has them.
  bool reporting_ = false;
};

}  // namespace redoubt::sentinel
