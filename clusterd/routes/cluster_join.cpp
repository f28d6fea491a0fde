#include "clusterd/routes/cluster_join.h"

#include <algorithm>
#include <memory>

#include "clusterd/api/call.h"
#include "clusterd/api/changes.h"
#include "clusterd/fleet/fleet.h"
#include "clusterd/fleet/gather.h"
#include "clusterd/fleet/node_links.h"
#include "clusterd/jobs/survey.h"

namespace redoubt::clusterd {
namespace {

constexpr int kMostSealAttempts = 25;
constexpr Millis kSealRetryPause{20};

class ClusterJoiner : public std::enable_shared_from_this<ClusterJoiner> {
 public:
  ClusterJoiner(const Context& context, CallPtr call, ClusterJoin join)
      : context_(context), call_(std::move(call)), join_(std::move(join)), loop_(context.fleet, call_) {}

  void survey() {
    const auto groups = groups_except({});
    if (!groups) return call_->fail(groups.error());
    survey_readiness(context_.links, *groups, !call_->dry_run(),
                     [self = shared_from_this()](Result<ReadinessReport> report) {
                       if (!report) return self->call_->fail(node_failure(report.error().message));
                       self->call_->settle(self->seal(report->groups_with_data));
                     });
  }

 private:
  using Groups = std::vector<const topology::Group*>;

  Result<Groups, Problem> groups_except(const std::set<std::string>& spared) const {
    Groups groups;
    for (const std::string& name : join_.groups) {
      const topology::Group* group = context_.fleet.topology().groups.find(name);
      if (group == nullptr) return conflict(fmt::format("group '{}' has been deleted", name));
      if (!spared.contains(name)) groups.push_back(group);
    }
    return groups;
  }

  Outcome seal(const std::set<std::string>& filled) {
    const topology::Version version = context_.fleet.topology().version;
    const topology::Change change = TRY(join_.decide(filled));
    if (!join_.has_begun) TRY(check_if_match(context_.fleet, *call_));
    TRY(preview_change(context_.fleet, change));
    if (call_->dry_run()) {
      call_->reply_effects({describe_join(change)});
      return {};
    }
    const Groups groups = TRY(groups_except(filled));
    const auto ask = [&](std::size_t i, const std::function<void(Result<bool>)>& answered) {
      const topology::Group& group = *groups[i];
      context_.links.send(group.primary_node().address,
                          {"CLUSTER", "SEAL", std::to_string(number(group.epoch)), std::to_string(number(version))},
                          [answered, name = group.name](const Result<resp::Value>& reply) {
                            if (!reply)
                              return answered(error("the primary of group {}: {}", name, reply.error().message));
                            answered(reply->text == control::kSealedUntilGroupChanges);
                          });
    };
    gather<Result<bool>>(groups.size(), ask, [self = shared_from_this(), change, version](const auto& seals) {
      std::optional<std::vector<std::string>> reads = self->join_.groups;
      for (const Result<bool>& outlasts_other_changes : seals) {
        if (!outlasts_other_changes) return self->seal_again(node_failure(outlasts_other_changes.error().message));
        if (!*outlasts_other_changes) reads.reset();
      }
      self->loop_.propose({change, version, std::move(reads), [self] { self->survey(); }, self->join_.then});
    });
    return {};
  }

  void seal_again(const Problem& problem) {
    if (++seal_attempts_ == kMostSealAttempts) return call_->fail(problem);
    const auto timer = std::make_shared<net::Timer>(context_.loop);
    timer->after(kSealRetryPause, [self = shared_from_this(), keep = timer] { self->survey(); });
  }

  Context context_;
  CallPtr call_;
  ClusterJoin join_;
  ProposalLoop loop_;
  int seal_attempts_ = 0;
};

}  // namespace

std::string describe_join(const topology::Change& change) {
  if (const auto* added = std::get_if<topology::AddShard>(&change)) {
    return fmt::format("Group {} joins cluster {} with no slots, until a rebalance gives it some.", added->group,
                       added->cluster);
  }
  const auto& created = std::get<topology::CreateCluster>(change);
  const auto owner = std::ranges::find(created.shards, SlotSet::all(), &topology::Shard::slots);
  return fmt::format("Cluster {} is created, and {}.", created.name,
                     owner != created.shards.end()
                         ? fmt::format("group {} has all its slots", owner->group)
                         : fmt::format("its {} groups share the slots evenly", created.shards.size()));
}

void join_cluster(const Context& context, const CallPtr& call, ClusterJoin join) {
  std::make_shared<ClusterJoiner>(context, call, std::move(join))->survey();
}

}  // namespace redoubt::clusterd
