// The quorum store's keys other than the topology: a CASPaxos register for each. They share no round, journal or
// thread with the topology, whose register only says who votes on them. See KeyEra.
#pragma once

#include "sentinel/store/key_catch_up.h"
#include "sentinel/store/key_survey.h"

namespace redoubt::sentinel {

class QuorumKeys {
 public:
  QuorumKeys(Io& io, Peers& peers, Store& store, const SavedKeys& saved, KeyRegisters::OnKey on_key);

  void follow(const State& before);  // The store has learnt a state.
  void write(control::WriteKey request, Store::Done done) { proposer_.write(std::move(request), std::move(done)); }
  // Once it is done, entries() has the keys that start with the prefix as of a moment after the call.
  void refresh(std::string prefix, KeySurvey::Done done);
  void receive(const SentinelId& from, const PeerMessage& message) { links_.receive(from, message); }
  void on_peers_changed();

  const KeyRegisters& registers() const { return registers_; }

 private:
  void on_message(const SentinelId& from, const KeyMessage& message);
  void survey(KeySurvey::Purpose purpose, std::string prefix, KeySurvey::Done done);
  void do_chores();
  void settle_abandoned();
  void check_outdated();
  void lead();
  void submit(Request request);

  Io& io_;
  Store& store_;
  Electorate electorate_;
  KeyLinks links_;
  KeyRegisters registers_;
  KeyProposer proposer_;
  KeyCatchUp catch_up_;
  std::list<std::shared_ptr<KeySurvey>> surveys_;
  Alarm chores_{io_, [this] { do_chores(); }};

  std::map<std::string, Ballot> unsettled_;  // As the last look found them.
  Instant looked_at_;
  std::size_t settling_ = 0;
  std::optional<Instant> outdated_since_;
  bool checking_outdated_ = false;
  bool stranded_ = false;
  bool leading_ = false;  // A rewrite, or a request that begins or ends one, is under way.
  std::optional<Instant> behind_since_;
};

}  // namespace redoubt::sentinel
