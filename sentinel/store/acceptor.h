// One sentinel's vote in the CASPaxos register. No promise or acceptance is answered before it is on disk.
#pragma once

#include "sentinel/io/io.h"
#include "sentinel/store/recent_states.h"

namespace redoubt::sentinel {

class Acceptor {
 public:
  using Reply = std::function<void(PeerMessage)>;

  Acceptor(Io& io, const Saved& saved, RecentStates& recent)
      : io_(io), recent_(recent), promised_(saved.promised), accepted_(saved.accepted), value_(saved.value) {
    recent_.note(saved.chosen);
    recent_.note(value_);
  }

  void prepare(const Prepare& request, Reply reply);
  void accept(const Accept& request, Reply reply);
  // Takes a value with no round: a founder's first, or that of a forced recovery.
  void install(State value, Ballot ballot);

  const State& value() const { return value_; }
  const Ballot& promised() const { return promised_; }

 private:
  bool admits(const Ballot& ballot, const Reply& reply) const;
  void promise(const Ballot& ballot);

  Io& io_;
  RecentStates& recent_;
  Ballot promised_;
  Ballot accepted_;
  State value_;
};

constexpr Ballot next_round(Ballot ballot) {
  ++ballot.round;
  return ballot;
}

}  // namespace redoubt::sentinel
