// Those who have seen more of the topology than this sentinel holds: nodes, other sentinels and cluster daemons.
// Usually the sentinel is only a moment behind. If a read that began after it heard of them still lacks what they saw,
// the store has gone back, as it does when it is restored from an old copy. No clock, socket or disk.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "common/base/function_ref.h"
#include "common/control/messages.h"

namespace redoubt::sentinel {

class RollbackDetector {
 public:
  using Turn = std::uint64_t;  // Orders what was heard against the reads.

  // `who` is for the operator to read. `node` is empty unless it is one.
  void hear(const topology::Topology& held, const std::string& who, const topology::ViewMark& seen,
            const topology::NodeId& node = {});
  // Forgets those whom `held` satisfies. One that contradicts only its own group counts only while it answers.
  void review(const topology::Topology& held, FunctionRef<bool(const topology::NodeId&)> answers);

  Turn turn() const { return turn_; }
  bool has_unconfirmed(Turn heard_by) const;
  void confirm(Turn heard_by);  // A read that began after that turn has ended.

  // For a change that takes effect only if `before` is the store's latest value, so no read is needed first.
  topology::Verdict permit(const topology::Topology& before, const topology::Topology& after) const;
  std::optional<control::StoreFault> fault(const topology::Topology& held) const;
  topology::Version highest() const;

 private:
  struct Witness {
    topology::ViewMark seen;
    topology::NodeId node;
    Turn heard = 0;
    bool confirmed = false;
  };

  std::map<std::string, Witness> ahead_;
  Turn turn_ = 0;
};

}  // namespace redoubt::sentinel
