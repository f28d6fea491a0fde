// The fleet as the sentinels tell of it, and the way to change it. Versions of the topology only rise.
#pragma once

#include <functional>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "clusterd/fleet/record_store.h"
#include "common/control/handshake.h"
#include "common/control/messages.h"

namespace redoubt::clusterd {

class QuorumLink;
class TopologyRecord;

// A time through which every report of a node has said that it misses another.
struct MissSpan {
  UnixMillis first;
  UnixMillis last;
};

// What the sentinel that the daemon follows last saw.
struct Observations {
  std::vector<control::ObservedSentinel> sentinels;
  std::map<topology::NodeId, control::ObservedNode> nodes;
  std::vector<control::ObservedSpare> spares;  // One may have joined a group since.
  std::vector<control::ObservedSentinel> standbys;
  std::optional<control::StoreFault> fault;
  std::vector<net::Address> foreign_sentinels;  // Another fleet's, if they replace a majority of this one's.
  std::map<topology::NodeId, std::map<topology::NodeId, MissSpan>> misses;  // By the node that reports them.

  std::map<std::string, std::size_t> primaries;  // How many the topology has on each host.

  void note_misses(const control::ObservedNode& node, UnixMillis now);
};

class Fleet final : public RecordStore {
 public:
  Fleet(net::EventLoop& loop, std::vector<net::Address> sentinels, control::Credentials credentials,
        TopologyRecord& record);
  ~Fleet() override;

  const Clock& clock() const { return loop_; }
  bool known() const;
  bool stale() const { return stale_reason().has_value(); }
  const std::optional<std::string>& stale_reason() const;
  const topology::Topology& topology() const { return topology_; }
  const Observations& observations() const { return observations_; }
  const control::ObservedNode* observed(const topology::NodeId& node) const;
  const control::Credentials& credentials() const;

  // After a change of the topology, of staleness, or of a node's or sentinel's health or role.
  void on_change(std::function<void()> listener) { listeners_.push_back(std::move(listener)); }
  void on_live_event(std::function<void(const topology::Event&)> listener) { on_live_event_ = std::move(listener); }
  // Calls `done` once `condition` holds, which may be at once, or with false after `timeout`.
  void await(std::function<bool()> condition, Millis timeout, std::function<void(bool)> done);

  // After a success, topology() shows the change.
  void propose(control::Propose proposal, std::function<void(topology::Verdict)> done);

  void read(const std::string& key, std::function<void(Result<Record>)> done) override;
  void swap(const std::string& key, std::uint64_t expected_version, std::string value,
            std::function<void(Result<bool>)> done) override;
  void watch(const std::string& key, std::function<void(const Record&)> listener) override;

 private:
  struct Waiter {
    std::function<bool()> condition;
    std::function<void(bool)> done;
    net::Timer deadline;
  };

  void adopt(const topology::Topology& topology);
  void absorb(control::Message news);
  void observe(control::Observation observation);
  bool note_sentinels(std::vector<control::ObservedSentinel> sentinels);
  void note_unreachable(const net::Address& sentinel);
  void note_foreign_sentinels();
  void note_standing();
  void publish(topology::EventKind kind, topology::Severity severity, std::string message) const;
  void wake_waiters();
  void announce();

  net::EventLoop& loop_;
  topology::Topology topology_;
  Observations observations_;
  std::vector<std::function<void()>> listeners_;
  std::function<void(const topology::Event&)> on_live_event_;
  std::multimap<std::string, std::function<void(const Record&)>> key_listeners_;
  std::list<Waiter> waiters_;
  bool loss_published_ = false;
  std::unique_ptr<QuorumLink> link_;
};

}  // namespace redoubt::clusterd
