// The store in etcd, through the JSON gateway of its v3 API. The topology is the key <prefix>topology, and every other
// key is under <prefix>keys/. A watch says when to read again; a change is a transaction on the revision last read.
#pragma once

#include <deque>

#include "sentinel/core/options.h"
#include "sentinel/store/store.h"

namespace redoubt::sentinel {

class EtcdStore final : public Store {
 public:
  EtcdStore(Io& io, Peers& peers, const Options& options, const Saved& saved, OnChange on_change);

  std::string_view name() const override { return "etcd"; }
  void submit(Request request, Route route, Done done) override;
  void found(Topology first) override;
  void force(const std::function<void(Topology&)>& edit, Done done) override;
  bool reachable() const override { return reachable_; }

 private:
  struct Job : Pending {
    Instant deadline;
    std::function<void(Topology&)> edit;  // In the request's place.
  };
  struct Reading;

  void work();
  void take_batch();
  void on_answer(const Arrival& arrival);
  void on_failure(const net::Disconnect& why);
  Status absorb(const Reading& reading);
  void finish(std::vector<control::Outcome> outcomes);
  void on_watch(const Arrival& arrival);
  const std::string& url() const { return urls_[member_ % urls_.size()]; }

  std::vector<std::string> urls_;
  std::string prefix_;
  std::size_t member_ = 0;
  Channel call_;
  Channel watch_;
  Alarm alarm_;
  std::string answer_;

  std::deque<Job> queue_;
  std::vector<Job> batch_;
  std::vector<control::Outcome> outcomes_;
  bool writing_ = false;
  std::optional<Topology> first_;

  std::uint64_t revision_ = 0;           // Of all of etcd, when state() was read; 0 before the first reading.
  std::uint64_t topology_revision_ = 0;  // 0 if etcd has no topology.
  bool dirty_ = true;
  bool reachable_ = false;
  std::string failure_;
};

}  // namespace redoubt::sentinel
