// The agreed state, behind either back end: read it, change it by compare-and-swap, and hear of each change.
// - state() only ever shows chosen values, in order, though it may skip some. Its topology never goes back.
// - `done` is called once, never from inside submit(), and after state() or entries() shows what the request did.
// - Each of the other keys changes by itself. Nothing orders its changes against those of another, or of the topology.
// - kUnavailable means that the outcome is not known.
#pragma once

#include <functional>

#include "sentinel/io/io.h"
#include "sentinel/io/peers.h"
#include "sentinel/store/rollback_detector.h"

namespace redoubt::sentinel {

constexpr std::size_t kLargestBatch = 4096;  // Changes in one write: enough for a lost zone.

// Pages are many and large, so cluster daemons read them when they need them, and are not told of their changes.
constexpr bool is_page(std::string_view key) { return key.starts_with("pages/"); }

class Store {
 public:
  using Done = std::function<void(const control::Outcome&)>;
  using OnChange = std::function<void(const State& before)>;
  using Edit = std::function<Result<Topology, Refusal>(const Topology&)>;
  enum class Route {
    kUsual,
    kDirect,  // Not by way of a better-ranked sentinel, which may be the one that is stuck.
  };

  using OnKeys = std::function<void(control::Keys)>;

  static constexpr Seconds kPatience{5};

  virtual ~Store() = default;

  virtual std::string_view name() const = 0;
  virtual void submit(Request request, Route route, Done done) = 0;
  // The keys that start with the request's prefix, each as of a moment after this call. `done` is called as in
  // submit().
  void read_keys(const control::ReadKeys& request, OnKeys done);
  // Offers the first topology. It has no effect if the fleet has one.
  virtual void found(Topology first) = 0;
  // Replaces the topology by edit()'s, with the consent of none but the voters that it lists.
  virtual void force(const Edit& edit, Done done) = 0;
  virtual void receive(const SentinelId& /*from*/, const PeerMessage& /*message*/) {}
  virtual void on_peers_changed() {}
  // The newest state held, chosen or not: it tells whom to dial.
  virtual const State& newest() const { return chosen_; }
  virtual bool reachable() const { return true; }
  // Why this sentinel cannot vote on the other keys, though failover goes on. Empty if it can.
  virtual std::string keys_fault() const { return {}; }
  // A change of voters cannot be finished, since too few of the former ones answer.
  virtual bool keys_are_stranded() const { return false; }

  const State& state() const { return chosen_; }
  const Topology& topology() const { return chosen_.topology; }
  const Table<control::Entry>& entries() const { return entries_; }  // The other keys, as last learnt.
  std::vector<control::Entry> entries_under(const std::string& prefix) const;
  bool ready() const { return !chosen_.blank(); }

  bool hears_majority() const;  // Of the voters, and during a change of the former ones too.
  bool has_majority() const;    // And nothing else stops the fleet's changes.
  std::optional<control::StoreFault> fault() const;
  RollbackDetector& rollback_detector() { return rollback_detector_; }
  // As execute(), but nothing is built on a topology that has gone back.
  control::Outcome run(State& state, const Request& request) const;
  bool able() const;
  // How many able sentinels are ahead of this one; nothing if it is not able itself.
  std::optional<std::size_t> rank() const;
  std::optional<SentinelId> leader() const;

  // After entries() has changed. A key that was deleted has version 0.
  std::function<void(const control::Entry&)> on_key = [](const control::Entry&) {};

 protected:
  struct Pending {
    Request request;
    Done done;
  };

  Store(Io& io, Peers& peers, State chosen, OnChange on_change)
      : io_(io), peers_(peers), chosen_(std::move(chosen)), on_change_(std::move(on_change)) {}

  virtual std::optional<control::StoreFault> own_fault() const { return std::nullopt; }
  // Calls `done` once entries() has the keys that start with the prefix, each as of a moment after this call.
  virtual void refresh_keys(const std::string& prefix, std::function<void(const Verdict&)> done) = 0;
  virtual void on_learnt(const State& /*before*/) {}  // Ahead of the listener.
  void learn(State state);
  // Changes entries(), and then tells of each key.
  void show_keys(const Table<control::Entry>& changed, const std::vector<std::string>& removed);
  void show_only(const Table<control::Entry>& entries);
  // Keeps these in state() and in the journal, for a back end that has no other record of what it has seen.
  void remember_keys(Table<control::Entry> entries, Version last_entry);
  static void fail(std::vector<Pending> requests, const std::string& reason);

  Io& io_;
  Peers& peers_;

 private:
  bool is_able(const SentinelId& id) const;

  State chosen_;
  Table<control::Entry> entries_;
  RollbackDetector rollback_detector_;
  OnChange on_change_;
};

inline Refusal no_majority_reached() { return unavailable("no majority of the sentinels can be reached"); }
inline Refusal no_majority_in_time() { return unavailable("no majority of the sentinels answered in time"); }
inline Refusal overtaken() { return unavailable("the change was overtaken, and its outcome is not known"); }

template <typename Test>
bool most_of(const std::vector<Voter>& voters, Test test) {
  const auto count = std::ranges::count_if(voters, test, &Voter::id);
  return static_cast<std::size_t>(count) >= majority_of(voters.size());
}

}  // namespace redoubt::sentinel
