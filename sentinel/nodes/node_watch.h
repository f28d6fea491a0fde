// One sentinel's link to one node, its heartbeat, and whether the node is suspected.
// A node is suspected when it is silent for down_after, and at once when its link has closed and its port refuses, or
// when it answers in a run other than the one that the topology counts on. A Doubt can make a silence count sooner.
#pragma once

#include "sentinel/io/io.h"
#include "sentinel/nodes/doubt.h"
#include "sentinel/nodes/pacing.h"

namespace redoubt::sentinel {

class NodeWatch {
 public:
  enum class News {
    kFigures,  // Only running figures changed.
    kStatus,
    kSuspicion,
  };
  using OnNews = std::function<void(NodeWatch&, News)>;

  NodeWatch(Io& io, Pacing& pacing, std::shared_ptr<control::AdaptiveTimeout> mistakes, OnNews on_news);
  virtual ~NodeWatch() = default;

  // Called at the start, and whenever the group changes.
  virtual void follow(const Group& group, const Node& node);
  // Asks for a status now. answered() turns true once one that is no older than this call has come.
  void probe();
  void ask_within(Millis time);  // Brings the next heartbeat forward.
  bool answered() const { return open_ && answered_ >= probe_; }
  // What the replicas say of this node, their primary: that they miss it, or that one of them hears it.
  void set_testimony(const std::optional<control::Silence>& missed, bool heard);
  void stop_reporting() {
    on_news_ = [](NodeWatch&, News) {};
  }

  const Node& node() const { return node_; }
  bool is_open() const { return open_; }
  bool reachable() const { return open_ && status_ && !silent_; }
  const std::optional<control::NodeStatus>& status() const { return status_; }  // The latest, however old.
  bool in_recorded_run() const { return status_ && Member{status_->node, status_->run} == node_.member(); }
  const std::optional<Suspect>& suspicion() const { return suspicion_; }
  Instant suspected_at() const { return suspected_at_; }
  bool known_dead() const { return suspicion_ && (refused_ || !silent_); }
  std::optional<Timeout> timeout() const;  // That which made it suspected, if one did.
  Millis time_to_answer() const { return doubt_.link_timeout(io_.now()); }
  Instant answering_since() const { return answering_since_; }  // When the run of status() first answered.
  Instant role_since() const { return role_since_; }
  Instant link_since() const { return link_since_; }  // When its link to the primary last came up or went down.
  Instant heard_at() const { return heard_at_; }
  const std::optional<Instant>& ping_sent_at() const { return ping_sent_at_; }
  const std::optional<net::Address>& resolved() const { return resolved_; }

 protected:
  virtual Dial::Kind kind() const = 0;
  virtual void on_open(const control::Identity& /*peer*/) {}
  virtual void on_arrival(const Arrival& arrival) = 0;
  virtual void send_ping(std::uint64_t sequence) = 0;

  void hear(control::NodeStatus status);
  void hear_again(const control::Pong& pong);
  void redial();
  // The answer to that ping told nothing, so the next may go.
  void forget_ping(std::uint64_t sequence) { given_up_ = sequence; }

  Io& io_;
  Channel channel_;
  std::string trouble_;  // Why it may be silent.

 private:
  void receive(const Arrival& arrival);
  void dial_at(Instant turn);
  void beat();
  void ping();
  void note_answer(bool same_run, bool changed);
  void judge(News news);
  Millis period() const;
  Instant silence_deadline() const;

  Pacing& pacing_;
  Micros phase_ = pacing_.next_phase();
  OnNews on_news_;
  Alarm alarm_;
  std::string group_;
  Node node_;
  Member subject_;  // For the primary, the run that has that role.
  bool is_primary_ = false;
  Millis down_after_{};
  bool is_adaptive_ = false;
  std::shared_ptr<control::AdaptiveTimeout> mistakes_;  // The group's, which a removed node's watch may outlive.
  Doubt doubt_{*mistakes_};

  bool open_ = false;
  bool was_ever_open_ = false;
  bool refused_ = false;
  bool silent_ = false;
  unsigned failed_dials_ = 0;
  Instant dialled_at_;
  Instant may_dial_at_;
  Instant first_dial_at_;  // No silence counts before it.
  Instant heard_at_;
  Instant answering_since_ = heard_at_;
  Instant role_since_ = heard_at_;
  Instant link_since_ = heard_at_;
  Instant next_beat_;
  std::optional<Instant> ping_sent_at_;  // Of the oldest that is unanswered, or of a dial.
  std::optional<Instant> timed_since_;   // The same, on the present link.
  std::uint64_t pings_ = 0;
  std::uint64_t answered_ = 0;
  std::uint64_t probe_ = 0;
  std::uint64_t given_up_ = 0;
  std::optional<net::Address> resolved_;
  std::optional<control::NodeStatus> status_;
  std::optional<Suspect> suspicion_;
  Instant suspected_at_;
};

}  // namespace redoubt::sentinel
