// The store in etcd, through the JSON gateway of its v3 API. This class keeps the topology, as EtcdLayout lays it out,
// and EtcdKeys the other keys. A change is a transaction on the revision of the topology that it was made from.
// While etcd holds less than this sentinel has seen, it is not believed, and only force() writes to it.
#pragma once

#include <deque>

#include "sentinel/options/options.h"
#include "sentinel/store/etcd_keys.h"
#include "sentinel/store/etcd_layout.h"
#include "sentinel/store/etcd_upkeep.h"

namespace redoubt::sentinel {

class EtcdStore final : public Store {
 public:
  EtcdStore(Io& io, Peers& peers, const Options& options, const Saved& saved, OnChange on_change);

  std::string_view name() const override { return "etcd"; }
  void submit(Request request, Route route, Done done) override;
  void found(Topology first) override;
  void force(const Edit& edit, Done done) override;
  bool reachable() const override { return range_.reachable() && unreadable_.empty() && !blocking_fault(); }

 private:
  struct Job : Pending {
    Instant deadline;
    Edit edit;  // In the request's place.
  };

  std::optional<control::StoreFault> own_fault() const override;
  void refresh_keys(const std::string& prefix, std::function<void(const Verdict&)> done) override;
  const std::optional<control::StoreFault>& blocking_fault() const { return fault_ ? fault_ : keys_.fault(); }
  EtcdKeys::Trust trust() const;
  void believe_keys(const Table<control::Entry>& changed, const std::vector<std::string>& removed);

  void on_update(EtcdRange::Update update);
  void judge(bool continuous);
  bool may_join(const Topology& fleet);

  void enqueue(Job job);
  void expire();
  void on_idle();
  void take_batch();
  Verdict plan_batch();
  void plan(const Topology& next);
  void transact(EtcdLayout::Writes writes);
  void on_outcome(const EtcdRange::Outcome& outcome, bool committing);
  void put_batch_back();
  void refuse(const Refusal& refusal);
  void finish(std::vector<control::Outcome> outcomes);

  const Options& options_;
  EtcdLogin login_;
  EtcdRange range_;
  EtcdLayout layout_;
  EtcdKeys keys_;
  EtcdUpkeep upkeep_;
  Instant started_ = io_.now();

  std::deque<Job> queue_;
  Alarm expiry_{io_, [this] { expire(); }};
  std::vector<Job> batch_;
  std::vector<control::Outcome> outcomes_;
  std::deque<EtcdLayout::Writes> planned_;
  std::uint64_t planned_on_ = 0;  // The head's revision.
  Instant yields_until_;          // To a change whose rows are being staged.
  std::optional<Topology> first_;

  std::string unreadable_;
  std::optional<control::StoreFault> fault_;
};

}  // namespace redoubt::sentinel
