// The etcd store's keys other than the topology, under <prefix>keys/. They have a watch and transactions of their own,
// so no change of the topology waits for them. What etcd holds is believed only while its topology is.
#pragma once

#include <deque>

#include "sentinel/store/etcd_contents.h"
#include "sentinel/store/etcd_range.h"
#include "sentinel/store/store.h"

namespace redoubt::sentinel {

class EtcdKeys {
 public:
  enum class Trust { kUnknown, kTrusted, kDoubted };
  struct Handlers {
    std::function<Trust()> trust;  // In etcd's topology.
    std::function<void(const Table<control::Entry>& changed, const std::vector<std::string>& removed)> believe;
    std::function<void(std::size_t bytes)> on_written;  // By any sentinel.
    std::function<void()> on_review;                    // The fault, or what is left to put back, may have changed.
  };

  // `seen_at` is etcd's revision when the store's entries were read.
  EtcdKeys(Io& io, const Store& store, const std::vector<std::string>& members, EtcdLogin& login,
           const std::string& prefix, std::uint64_t seen_at, Handlers handlers);

  void write(control::WriteKey request, Store::Done done);
  void refresh(const std::string& prefix, Store::Done done);
  void review();              // The topology, or the trust in it, has changed.
  void take_what_is_there();  // Another sentinel has recovered the store by force.
  // Starts to make etcd's keys as this sentinel has seen them. True once they are.
  bool put_back();

  const std::optional<control::StoreFault>& fault() const { return fault_; }
  std::uint64_t seen_at() const { return seen_at_; }
  std::size_t bytes() const { return bytes_; }

 private:
  struct Job {
    control::WriteKey request;
    bool reads = false;  // The keys that start with the request's name.
    Store::Done done;
    Instant deadline;
  };

  void enqueue(Job job);
  void expire();
  void on_update(EtcdRange::Update update);
  void on_idle();
  void start(Job job);
  std::vector<etcd::Write> repairs() const;
  std::string key_of(const std::string& name) const { return range_.root() + "/" + name; }

  Io& io_;
  const Store& store_;
  Handlers handlers_;
  EtcdRange range_;
  std::deque<Job> queue_;
  Alarm expiry_{io_, [this] { expire(); }};

  Table<control::Entry> stored_;  // What etcd holds.
  std::size_t bytes_ = 0;
  Version stamp_{};  // The version that revision 0 has in `stored_`.
  std::uint64_t seen_at_;
  bool has_seen_pages_ = false;  // They are not kept in the journal.
  bool following_ = false;       // The store's entries are `stored_`.
  bool repairing_ = false;
  std::optional<control::StoreFault> fault_;
};

}  // namespace redoubt::sentinel
