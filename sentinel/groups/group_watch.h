// Everything that one sentinel does about one group: watches its nodes, proposes what is due, announces what changed.
// The best-ranked able sentinel proposes at once and the others after a stagger, so no election precedes a failover.
#pragma once

#include <map>

#include "sentinel/groups/announcer.h"
#include "sentinel/groups/member_index.h"
#include "sentinel/options/options.h"
#include "sentinel/promotion/absences.h"
#include "sentinel/promotion/choice.h"
#include "sentinel/promotion/fitness.h"
#include "sentinel/views/view_feed.h"

namespace redoubt::sentinel {

// What the groups of one sentinel share.
struct GroupServices {
  Io& io;
  const Options& options;
  Peers& peers;
  Store& store;
  ViewFeed& views;
  std::function<void(const std::string& group, const NodeWatch&, NodeWatch::News)> on_news;
  std::function<void(std::unique_ptr<ManagedWatch>)> retire;  // Of a node that must be told that it was removed.
  ManagedWatch::Propose propose;
  Pacing pacing;
  MemberIndex members;
  ControlPtr voters;  // Where they are, for the nodes that announce themselves. Replaced when that changes.
  std::shared_ptr<const bool> backlog = std::make_shared<const bool>();  // Shared by each group that has a change due.
};

class StockSupervisor;

class GroupWatch {
 public:
  explicit GroupWatch(GroupServices& services);
  ~GroupWatch();

  // `loud` is false for the topology that the sentinel starts with, which is no news.
  void follow(const Group& group, bool loud);
  void end();  // The group was deleted.
  // Another group had this name, and its clients are to be moved from there.
  void succeed(const net::Address& old_primary) { announcer_.switch_from(old_primary); }
  void review_soon() { review_.soon(); }

  const Group& group() const { return group_; }
  GroupServices& services() const { return services_; }
  NodeWatch& watch_of(const NodeId& node) const { return *watches_.at(node); }
  const NodeWatch& primary() const { return watch_of(group_.primary.node); }
  const Announcer& announcer() const { return announcer_; }
  std::vector<Suspicion> suspicions_of(const Member& member) const;  // By live voters.
  bool agreed_down() const { return outage_.has_value(); }
  bool failing_over() const { return group_.switchover || (outage_ && outage_->proposed); }
  // Where clients are told to find the node.
  net::Address shown_address(const Node& node) const;
  // False if this sentinel may have missed a failover, and the primary does not vouch for itself either.
  bool can_name_primary() const;

  std::vector<NodeObservation> observations(bool probed) const;

 private:
  // From when a quorum suspects the primary until it no longer does, or the epoch ends.
  struct Outage {
    Instant began;
    Instant agreed;
    bool proposed = false;
  };
  struct Due {
    Instant since;
    std::shared_ptr<const bool> backlog;
  };
  struct MoveClock {
    std::uint64_t bytes = 0;
    Instant progressed;
    std::optional<Instant> holding_since;
  };

  void show_view();
  void on_news(NodeWatch& watch, NodeWatch::News news);
  void review();
  void weigh_suspicions();
  std::optional<Change> next_change();
  std::optional<Change> failover();
  std::optional<Timeout> timeout_of_primary() const;
  Instant quorum_settled_at() const;
  bool have_all_answered(Instant asked);
  std::optional<Change> report(const std::string& obstacle, Explanation explanation);
  std::optional<Change> new_run();
  std::optional<Change> new_site() const;
  std::optional<Change> absence();
  std::optional<Change> overdue_intent();
  std::optional<Change> overdue_move(const MoveIntent& move);
  std::optional<Change> last_steps();
  void propose(Change change);
  bool reached(Instant deadline);  // If not, there will be a review then.
  void release(std::unique_ptr<NodeWatch> watch);

  // In member_reports.cpp.
  void hear_witnesses();
  const control::NodeStatus* status_of_live_primary() const;
  std::optional<Change> replacement();
  std::optional<Change> asked_drop();

  GroupServices& services_;
  Io& io_;
  Group group_;
  // The silences of suspicions that proved wrong.
  std::shared_ptr<control::AdaptiveTimeout> mistakes_ =
      std::make_shared<control::AdaptiveTimeout>(kTimeoutAfterMistakes);
  std::map<NodeId, std::unique_ptr<NodeWatch>> watches_;
  Announcer announcer_;
  std::unique_ptr<StockSupervisor> supervisor_;
  Alarm review_;

  std::optional<Outage> outage_;
  std::string reported_;  // The obstacle to a failover that is in the history already.
  std::optional<ReportSteps> steps_;
  Instant steps_began_;
  Instant switchover_seen_;
  std::map<MoveId, MoveClock> moves_;  // Those that the group sends.
  Absences absences_;
  std::set<NodeId> missed_replicas_;  // By the primary. Each has been asked since.
  bool witnesses_asked_ = false;
  std::optional<Instant> unfit_since_;
  std::optional<Instant> handover_tried_;  // For an unfit primary, in this epoch.
  std::optional<std::pair<DropInSync, Instant>> drop_seen_;

  std::shared_ptr<GroupWatch*> proposing_;  // Set while a proposal is out.
  std::optional<Due> due_;
  Instant resting_until_;
};

}  // namespace redoubt::sentinel
