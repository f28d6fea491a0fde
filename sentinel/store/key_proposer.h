// Drives CASPaxos rounds on the keys' registers: one round at a time for a key, and a bounded number at once.
// - Any sentinel runs its own rounds, so the one that proposes failovers does no more of this than the others.
// - A write whose round was interrupted may have been taken up by another proposer. The ids of the latest writes
//   tell, so none is applied twice.
#pragma once

#include <list>

#include "sentinel/store/key_links.h"
#include "sentinel/store/key_registers.h"

namespace redoubt::sentinel {

class KeyProposer {
 public:
  KeyProposer(Io& io, const Electorate& electorate, KeyRegisters& registers, KeyLinks& links);

  void write(control::WriteKey request, Store::Done done);
  // Done once this sentinel has learnt the key as of that ballot or a later one. If it does not hear of that within
  // `wait`, it runs a round that changes nothing.
  void settle(const std::string& name, const Ballot& at_least, Millis wait, Store::Done done);
  void receive(const SentinelId& from, const KeyMessage& message);
  void restart_rounds();  // The era has changed.

 private:
  struct Job {
    control::WriteKey request;
    std::optional<Ballot> settles;  // In place of a write.
    Store::Done done;
    Instant start;
    Instant deadline;
  };
  enum class Phase { kResting, kPreparing, kAccepting };
  struct Round {
    Job job;
    WriteId write = 0;
    std::optional<KeyVote> first_attempt;  // Its version is the lowest that the write was sent out with.
    unsigned tries = 0;
    Instant due;

    Phase phase = Phase::kResting;
    Ballot ballot;
    std::map<SentinelId, WriteId> votes;  // With the value that each voter holds.
    std::set<SentinelId> unwritable;
    KeyCopy copy;  // The best one read, then the one proposed.
    control::Outcome outcome;
  };

  void work();
  void start_jobs();
  void prepare(Round& round);
  void on_promise(Round& round, const SentinelId& from, const KeyPromise& promise);
  void on_refusal(Round& round, const SentinelId& from, const KeyRefused& refusal);
  bool apply_write(Round& round) const;
  void propose(Round& round);
  void on_accepted(Round& round, const SentinelId& from);
  Round* round_at(const std::string& name, const Ballot& ballot);
  bool has_quorum(const Round& round) const;
  bool is_settled(const Job& job) const;
  void set_due(Round& round, Micros delay);
  void retry(Round& round);
  void finish(Round& round, control::Outcome outcome);

  Io& io_;
  const Electorate& electorate_;
  KeyRegisters& registers_;
  KeyLinks& links_;
  std::uint64_t id_;
  std::uint64_t highest_round_ = 0;
  std::list<Job> queue_;
  std::map<std::string, Round> rounds_;
  Alarm alarm_{io_, [this] { work(); }};
};

}  // namespace redoubt::sentinel
