#include "clusterd/routes/following.h"

#include <algorithm>
#include <memory>
#include <set>

#include "clusterd/api/changes.h"
#include "clusterd/monitoring/wording.h"
#include "clusterd/routes/source_views.h"
#include "clusterd/sources/inspection.h"
#include "clusterd/sources/keeper.h"
#include "clusterd/sources/mirror.h"

namespace redoubt::clusterd {
namespace {

using sources::Follower;
using sources::ServerInfo;
using sources::SourceMap;
using topology::Group;
using topology::OutsideSource;

constexpr int kMostFailedSeals = 25;
constexpr Millis kPauseAfterFailedSeal{20};

Outcome fit_source(const Call& call, bool for_cluster, OutsideSource& source, SourceMap& map) {
  if (for_cluster && !source.is_shard)
    return invalid("source", "That server is not in a cluster, or does not answer to that login.");
  if (for_cluster) return {};
  if (std::exchange(source.is_shard, false) && count_shards(map) > 1) {
    if (call.boolean("force") != true) {
      return invalid("source",
                     "That server is one shard of a cluster. Let a cluster follow it; with force, the group copies "
                     "this shard alone.");
    }
    map = {.shards = {{source.address}}};
  }
  source.address = map.shards.front().primary;
  source.peers = map.shards.front().replicas;
  source.group = map.group;
  return {};
}

bool has_newer_data(const Group& group) { return !group.source || group.source->is_waiting(); }

// A group that copied its own standby would give up the writes which that one lacks, and then neither would take any.
Outcome check_direction(const std::vector<const Group*>& groups, const net::Address& address,
                        const Result<ServerInfo>& info, bool must_lead) {
  for (const Group* group : groups) {
    const bool copies_it =
        info && (sources::is_node_of(*group, info->follows) || sources::is_node_of(*group, info->group_source));
    if (copies_it || group->find(address) != nullptr) {
      return conflict(
          fmt::format("{} is a node of group {}, or copies it. To switch sides, cut over on the side that copies.",
                      to_string(address), group->name));
    }
  }
  if (!must_lead || (info && info->is_primary)) return {};
  return conflict(fmt::format("{} must take writes before this side gives up its own, but {}.", to_string(address),
                              info ? "it is a replica" : info.error().message));
}

// A group that is taken for empty is sealed, so that it takes no write between the check and the change.
class SourceSetter : public std::enable_shared_from_this<SourceSetter> {
 public:
  SourceSetter(const Context& context, CallPtr call, Follower follower, OutsideSource source, SourceMap map,
               std::function<void()> then)
      : context_(context),
        call_(std::move(call)),
        follower_(std::move(follower)),
        source_(std::move(source)),
        map_(std::move(map)),
        then_(std::move(then)) {}

  void read() {
    sources::Round round(context_.keeper.services());
    primaries_.assign(std::max<std::size_t>(count_shards(map_), 1), Error{});
    for (std::size_t i = 0; i < primaries_.size(); ++i)
      round.read_info({map_.shards[i].primary, source_.login}, primaries_[i], "replication");
    round.finish([self = shared_from_this()] { self->ask_groups(); });
  }

 private:
  const topology::Topology& topology() const { return context_.fleet.topology(); }

  bool gives_up_writes() const {
    const std::vector<const Group*> following = follower_.following_in(topology());
    const bool is_new = call_->route().method == "POST";
    return !is_new && (following.empty() ||
                       std::ranges::any_of(following, [](const Group* group) { return has_newer_data(*group); }));
  }

  void ask_groups() {
    empty_.clear();
    checked_ = topology().version;
    sources::Round round(context_.keeper.services());
    for (const Group* group : gives_up_writes() ? follower_.groups_in(topology()) : std::vector<const Group*>()) {
      round.ask(sources::primary_of(*group), {"REDOUBT", "ADOPTION", "CHECK"},
                [this, name = group->name](const sources::Reply& reply) {
                  if (reply && reply->integer == 0) empty_.insert(name);
                });
    }
    round.finish([self = shared_from_this()] { self->call_->settle(self->decide()); });
  }

  Outcome decide() {
    const std::vector<const Group*> groups = follower_.groups_in(topology());
    const bool gives_up = gives_up_writes();
    for (std::size_t i = 0; i < primaries_.size(); ++i)
      TRY(check_direction(groups, map_.shards[i].primary, primaries_[i], gives_up));
    const auto may_hold_data = [&](const Group* group) { return !empty_.contains(group->name); };
    std::vector<const Group*> taken_for_empty;
    if (gives_up && call_->boolean("force") != true) taken_for_empty = groups;
    if (std::ranges::any_of(taken_for_empty, may_hold_data)) {
      return conflict(
          fmt::format("{} has data of its own, or does not answer. With force it stops taking writes, sets aside what "
                      "the source lacks, and "
                      "copies the source.",
                      follower_.title()));
    }
    topology::SetSource change{follower_.group, source_, follower_.cluster};
    if (!follower_.cluster.empty()) change.shards = TRY(assign_shards());
    for (const Group* group : gives_up && !follower_.cluster.empty() ? groups : std::vector<const Group*>()) {
      if (std::ranges::count(change.shards, group->name, &topology::SourceShard::group) > 0) continue;
      if (may_hold_data(group)) {
        return conflict(fmt::format(
            "Group {} would copy no shard, and its keys would be dropped. Remove it from the cluster first.",
            group->name));
      }
      if (std::ranges::count(taken_for_empty, group) == 0) taken_for_empty.push_back(group);
    }
    if (!taken_for_empty.empty() && !call_->dry_run()) return seal(taken_for_empty, change);
    std::vector<std::string> effects{
        fmt::format("{} copies {}, and takes no writes.", follower_.title(), to_string(map_.shards.front().primary))};
    effects.emplace_back(
        gives_up ? "Its clients are closed. If it holds writes that the source lacks, its primary first sets "
                   "its data aside as a file."
                 : "If that is the same data as before, it goes on from where it is, without a new copy.");
    return context_.change(call_, change, effects, finisher());
  }

  Result<std::vector<topology::SourceShard>, Problem> assign_shards() const {
    sources::Assignment assignment = sources::assign_shards(topology(), follower_, map_);
    if (assignment.unfollowed.empty()) return std::move(assignment.shards);
    return conflict(fmt::format("The source has {}, and the cluster needs a group for each.",
                                counted(count_shards(map_), "shard")));
  }

  Outcome seal(const std::vector<const Group*>& groups, const topology::SetSource& change) {
    TRY(check_if_match(context_.fleet, *call_));
    TRY(preview_change(context_.fleet, change));
    sealed_ = {};
    sources::Round round(context_.keeper.services());
    for (const Group* group : groups) {
      if (group->source) continue;  // It takes no writes.
      round.order(sources::primary_of(*group),
                  {"CLUSTER", "SEAL", std::to_string(number(group->epoch)), std::to_string(number(checked_))}, sealed_);
    }
    const std::vector<std::string> reads =
        topology::groups_named(topology(), follower_.group, follower_.cluster).take();
    round.finish([self = shared_from_this(), change, reads] {
      if (!self->sealed_) return self->try_again();
      self->loop_.propose({change, self->checked_, reads, [self] { self->ask_groups(); }, self->finisher()});
    });
    return {};
  }

  // A group has just taken a write, or changed.
  void try_again() {
    if (++failed_seals_ == kMostFailedSeals) return call_->fail(node_failure(sealed_.error().message));
    context_.keeper.services().later(kPauseAfterFailedSeal, [self = shared_from_this()] { self->ask_groups(); });
  }

  std::function<void()> finisher() const {
    return [&context = context_, follower = follower_, then = then_] { await_users(context, follower, then); };
  }

  const Context& context_;
  const CallPtr call_;
  const Follower follower_;
  const OutsideSource source_;
  const SourceMap map_;
  const std::function<void()> then_;
  ProposalLoop loop_{context_.fleet, call_};
  std::vector<Result<ServerInfo>> primaries_;
  std::set<std::string> empty_;
  topology::Version checked_{};
  Status sealed_;
  int failed_seals_ = 0;
};

}  // namespace

std::size_t count_shards(const SourceMap& map) {
  return static_cast<std::size_t>(
      std::ranges::count_if(map.shards, [](const auto& shard) { return !shard.slots.empty(); }));
}

Outcome find_source(const Context& context, const CallPtr& call, bool for_cluster, OnSource then) {
  const OutsideSource given = TRY(read_source(context, *call));
  // Until every sentinel can keep more of a source, it is an address.
  if (!for_cluster && !given.sentinels && !context.fleet.topology().is_upgraded())
    return then(given, {.shards = {{given.address}}});
  sources::discover(context.keeper.services(), given,
                    [call, for_cluster, then = std::move(then)](OutsideSource source, Result<SourceMap> map) {
                      if (!map)
                        return call->fail(Problem{
                            502, fmt::format("The source cannot be found: {}.", map.error().message), "source"});
                      const Outcome fits = fit_source(*call, for_cluster, source, *map);
                      call->settle(fits ? then(source, *map) : fits);
                    });
  return {};
}

Outcome follow_source(const Context& context, const CallPtr& call, const Follower& follower,
                      std::function<void()> then) {
  return find_source(
      context, call, !follower.cluster.empty(),
      [&context, call, follower, then = std::move(then)](const OutsideSource& source, const SourceMap& map) -> Outcome {
        std::make_shared<SourceSetter>(context, call, follower, source, map, then)->read();
        return {};
      });
}

void await_users(const Context& context, const Follower& follower, std::function<void()> then) {
  if (!context.fleet.topology().is_upgraded()) return then();
  sources::mirror(context.keeper.services(), follower, [then = std::move(then)](const auto&) { then(); });
}

}  // namespace redoubt::clusterd
