// The store in etcd, through the JSON gateway of its v3 API. The topology is the key <prefix>topology, and every other
// key is under <prefix>keys/. A watch says when to read again; a change is a transaction on the revision last read.
// While etcd holds less than this sentinel has seen, it is not believed, and only force() writes to it.
#pragma once

#include <deque>

#include "sentinel/options/options.h"
#include "sentinel/store/etcd_gateway.h"
#include "sentinel/store/etcd_upkeep.h"
#include "sentinel/store/store.h"

namespace redoubt::sentinel {

class EtcdStore final : public Store {
 public:
  EtcdStore(Io& io, Peers& peers, const Options& options, const Saved& saved, OnChange on_change);

  std::string_view name() const override { return "etcd"; }
  void submit(Request request, Route route, Done done) override;
  void found(Topology first) override;
  void force(const Edit& edit, Done done) override;
  bool reachable() const override { return reachable_ && !fault_; }

 private:
  struct Job : Pending {
    Instant deadline;
    Edit edit;  // In the request's place.
  };
  struct Reading;

  std::optional<control::StoreFault> own_fault() const override;
  void work();
  void take_batch();
  Verdict plan_batch(etcd::JsonArray& conditions, etcd::JsonArray& writes);
  void on_answer(const Arrival& arrival);
  void on_failure(const net::Disconnect& why);
  Result<std::optional<State>> contents_of(const Reading& reading);
  bool was_sent_to(const Topology& fleet) const;
  Status absorb(const Reading& reading);
  void refuse(const Refusal& refusal);
  void finish(std::vector<control::Outcome> outcomes);
  void on_watch(const Arrival& arrival);
  const std::string& url() const { return urls_[member_ % urls_.size()]; }

  const Options& options_;
  std::vector<std::string> urls_;
  std::string prefix_;
  std::size_t member_ = 0;
  Channel call_;
  Channel watch_;
  Alarm alarm_;
  EtcdUpkeep upkeep_;
  Instant started_ = io_.now();
  std::string answer_;

  std::deque<Job> queue_;
  std::vector<Job> batch_;
  std::vector<control::Outcome> outcomes_;
  bool writing_ = false;
  std::optional<Topology> first_;

  std::uint64_t revision_ = 0;           // Of all of etcd, when state() was read; 0 if the last reading was not taken.
  std::uint64_t topology_revision_ = 0;  // 0 if etcd has no topology.
  bool dirty_ = true;
  bool reachable_ = false;
  std::string failure_;
  std::optional<control::StoreFault> fault_;
  std::vector<control::WriteKey> repairs_;  // What would make the other keys as this sentinel has seen them.
};

}  // namespace redoubt::sentinel
