// Follows one key of etcd's and the keys below it (<root> and <root>/...), and makes transactions on them.
// - It lists the range once, and then a watch brings each change. After a break it lists the names again, and reads the
//   values that differ.
// - A watch can fall silent. So whoever writes in the range also writes the root, or a key that no reader needs until
//   the root is written, and the root's revision is checked with each transaction and every second.
// - An update holds whole transactions. A transaction is answered only once the updates have caught up with it.
#pragma once

#include "sentinel/store/etcd_call.h"
#include "sentinel/store/etcd_gateway.h"

namespace redoubt::sentinel {

class EtcdRange {
 public:
  struct Update {
    std::vector<etcd::Pair> pairs;  // In order.
    bool listed = false;            // etcd may have been restored since the last update.
  };
  struct Handlers {
    std::function<void(Update)> on_update;
    std::function<void()> on_idle;  // A transaction may be made now.
  };
  struct Transaction {
    std::string guard;  // If it is not empty, nothing is written unless this key is as it was last seen.
    std::vector<etcd::Write> writes;
    etcd::Span awaited;  // What the updates must have caught up with, besides the root.
  };
  struct Outcome {
    bool overtaken = false;  // The guard had changed.
    std::uint64_t revision = 0;
    std::optional<EtcdCall::Answer> failure;
  };
  using Then = std::function<void(const Outcome&)>;

  EtcdRange(Io& io, const std::vector<std::string>& members, EtcdLogin& login, std::string root,
            std::size_t values_in_read, Handlers handlers);

  void transact(const Transaction& transaction, Then then);  // Only from on_idle.
  void wake(Millis delay = {}) { alarm_.no_later_than(std::max(io_.now() + delay, paused_until_)); }
  void list_again();

  const std::string& root() const { return root_; }
  const std::string& member() const { return members_[member_ % members_.size()]; }
  bool in_step() const { return in_step_; }
  bool reachable() const { return reachable_; }  // One member's failure does not end it.
  const std::string& denial() const { return denial_; }
  std::uint64_t revision() const { return revision_; }  // Of etcd, when it was last known to be as the updates say.
  std::uint64_t revision_of(const std::string& key) const;

 private:
  using Revisions = std::map<std::string, std::uint64_t>;
  struct Listing {
    std::uint64_t revision = 0;
    Revisions keys;
    std::vector<std::string> unread;
    std::vector<etcd::Pair> pairs;
  };
  struct Awaited {
    Outcome outcome;
    std::vector<etcd::Span> spans;
    Revisions keys;  // All that the spans held.
    Instant deadline;
  };

  void work();
  void call(const etcd::JsonObject& request, std::function<void(const etcd::Json&)> then);
  void on_failure(const EtcdCall::Answer& answer);
  void list_names(const std::string& from);
  void read_values();
  void finish_listing();
  void on_watch(const Arrival& arrival);
  void take_events(const etcd::Json& message);
  bool has_caught_up(const Awaited& awaited) const;

  Io& io_;
  const std::vector<std::string>& members_;
  EtcdLogin& login_;
  const std::string root_;
  const std::size_t values_in_read_;
  Handlers handlers_;
  std::size_t member_ = 0;
  EtcdCall call_;
  Channel watch_;
  std::string watched_;  // The start of a message.
  Alarm alarm_{io_, [this] { work(); }};
  Instant paused_until_;
  Instant checked_at_;

  Revisions revisions_;
  std::uint64_t revision_ = 0;
  bool in_step_ = false;
  Listing listing_;
  Then then_;
  std::optional<Awaited> awaited_;

  bool reachable_ = false;
  bool failing_ = false;
  std::string denial_;
};

}  // namespace redoubt::sentinel
