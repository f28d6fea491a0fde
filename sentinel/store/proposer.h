// Drives batches of requests through CASPaxos rounds, one batch at a time.
// - While this register also holds the other keys, changes of the topology go ahead of them, in rounds of their own.
// - After a round that it won, the next needs no Prepare: one round trip and one disk sync.
// - A change of voters is written with both sets, and each phase then needs a majority of both. The old set is cleared
//   only from a value known to be chosen, so any later round that starts from the old set must meet that value.
// - A batch whose round was interrupted may have been taken up by another proposer. The lineage of the value read
//   tells, so no request is applied twice.
#pragma once

#include <deque>
#include <set>

#include "sentinel/store/recent_states.h"
#include "sentinel/store/store.h"

namespace redoubt::sentinel {

class Proposer {
 public:
  struct Handlers {
    std::function<void(PeerMessage)> broadcast;  // To this sentinel's own acceptor too.
    std::function<void(const SentinelId&, PeerMessage)> send;
    std::function<void(const State&)> on_chosen;
  };

  Proposer(Io& io, const Store& store, const RecentStates& recent, Millis patience, Handlers handlers);

  void submit(Request request, Store::Done done);
  void receive(const SentinelId& from, const PeerMessage& message);
  void note(const Ballot& promised);  // Someone has promised this much.
  void abandon(const std::string& reason);
  bool idle() const { return batch_.empty() && queue_.empty(); }
  std::uint64_t id() const { return id_; }

 private:
  struct Job {
    Request request;
    Store::Done done;
    Instant deadline;
  };
  // A value that was sent out with the batch applied.
  struct Attempt {
    Ballot origin;
    Serial serial;
    std::vector<control::Outcome> outcomes;
  };
  enum class Phase { kResting, kPreparing, kAccepting };

  void take_batch();
  void start_round();
  void on_promise(const SentinelId& from, const Promise& promise);
  void propose(const State& base);
  void apply_batch(const State& base);
  void on_accepted(const SentinelId& from);
  void retry();
  void finish(std::vector<control::Outcome> outcomes);
  bool has_quorum(const State& state) const;

  Io& io_;
  const Store& store_;
  const RecentStates& recent_;
  Millis patience_;
  Handlers handlers_;
  std::uint64_t id_;
  Alarm alarm_;

  std::deque<Job> queue_;
  std::vector<Job> batch_;
  std::vector<Attempt> attempts_;
  unsigned retries_ = 0;

  Phase phase_ = Phase::kResting;
  Ballot ballot_;
  Ballot highest_;
  std::uint64_t proposed_round_ = 0;  // The latest in which a value was sent out.
  bool won_last_ = false;             // `value_` was chosen at `ballot_`, and the round after that is promised.
  std::set<SentinelId> votes_;
  State known_;
  std::optional<Ballot> read_at_;
  State value_;  // The best one read, then the one proposed.
  std::vector<control::Outcome> outcomes_;
};

}  // namespace redoubt::sentinel
