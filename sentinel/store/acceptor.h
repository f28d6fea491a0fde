// One sentinel's vote in the CASPaxos register. No promise or acceptance is answered before it is on disk.
#pragma once

#include "sentinel/io/io.h"

namespace redoubt::sentinel {

class Acceptor {
 public:
  using Reply = std::function<void(PeerMessage)>;

  Acceptor(Io& io, const Saved& saved)
      : io_(io), promised_(saved.promised), accepted_(saved.accepted), value_(saved.value) {}

  void prepare(const Prepare& request, Reply reply);
  // `chosen` may serve as the delta's base too.
  void accept(const Accept& request, const State& chosen, Reply reply);
  // Takes a value with no round: a founder's first, or that of a forced recovery.
  void install(State value, Ballot ballot);

  const State& value() const { return value_; }
  const Ballot& promised() const { return promised_; }

 private:
  bool admits(const Ballot& ballot, const Reply& reply) const;
  void promise(const Ballot& ballot);

  Io& io_;
  Ballot promised_;
  Ballot accepted_;
  State value_;
};

constexpr Ballot next_round(Ballot ballot) {
  ++ballot.round;
  return ballot;
}

}  // namespace redoubt::sentinel
