// The embedded store: the sentinels' own majority vote on CASPaxos registers. This class runs the topology's, whose
// rounds and journal carry only what changed. In format 1 it holds the other keys too, and after that QuorumKeys does.
#pragma once

#include "sentinel/store/acceptor.h"
#include "sentinel/store/proposer.h"
#include "sentinel/store/quorum_keys.h"

namespace redoubt::sentinel {

class QuorumStore final : public Store {
 public:
  QuorumStore(Io& io, Peers& peers, const Saved& saved, OnChange on_change);

  std::string_view name() const override { return "quorum"; }
  void submit(Request request, Route route, Done done) override;
  void found(Topology first) override;
  void force(const Edit& edit, Done done) override;
  void receive(const SentinelId& from, const PeerMessage& message) override;
  void on_peers_changed() override;
  const State& newest() const override;
  std::string keys_fault() const override;
  bool keys_are_stranded() const override;
  const KeyRegisters& key_registers() const { return keys_.registers(); }

 private:
  struct Sent {
    SentinelId to;
    Done done;
    Instant deadline;
    std::optional<Forwarded> answer;           // Held until this sentinel has learnt the state that it speaks of.
    std::optional<control::Propose> proposal;  // To be made here if the leader declines it.
  };

  // The answer to a change of voters, which waits until the former ones are not needed.
  struct HeldAnswer {
    Done done;
    control::Outcome outcome;
    Instant deadline;
  };

  void refresh_keys(const std::string& prefix, std::function<void(const Verdict&)> done) override;
  void on_learnt(const State& before) override;
  bool has_key_registers() const { return state().header.keys.has_value(); }
  void write_key(control::WriteKey request, Route route, Done done);
  void route_request(Request request, Route route, Done done);
  void release_answers();
  void send(const SentinelId& to, PeerMessage message);
  void on_chosen(const State& state);
  void hear_of(const SentinelId& from, const Serial& serial);
  void serve(const SentinelId& from, const Forward& forward);
  void take_answer(const Forwarded& answer);
  void answer_forwarded();
  void do_chores();
  bool could_win() const;

  RecentStates recent_;
  Acceptor acceptor_;
  Proposer proposer_;
  QuorumKeys keys_;
  std::vector<HeldAnswer> held_answers_;
  Alarm chores_;
  Alarm loopback_;
  std::deque<PeerMessage> to_self_;
  std::map<std::uint64_t, Sent> forwarded_;
  std::uint64_t last_forward_;
  std::map<std::pair<SentinelId, std::uint64_t>, Instant> served_;  // So that a repeated Forward runs once.
  bool leading_ = false;
  std::optional<Instant> unsettled_since_;
  std::optional<Instant> asked_to_catch_up_;
};

}  // namespace redoubt::sentinel
