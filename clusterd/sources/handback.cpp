#include "clusterd/sources/handback.h"

#include <algorithm>
#include <memory>

#include "clusterd/api/changes.h"
#include "clusterd/sources/aftercare.h"
#include "clusterd/sources/copy_back.h"
#include "clusterd/sources/cutover_check.h"
#include "clusterd/sources/fence.h"
#include "clusterd/sources/locator.h"
#include "common/topology/handoffs.h"

namespace redoubt::clusterd::sources {
namespace {

using topology::Fence;
using topology::FormerSource;
using topology::Group;
using topology::StepTransfer;

constexpr Millis kFollowingPoll{50};
constexpr Millis kFreezePoll{2};
constexpr Seconds kTimeToFreeze{3};
constexpr Seconds kRenewalPeriod{1};
constexpr Seconds kTimeToRelease{5};
constexpr std::int64_t kCloseBehindBytes = 4 * 1024 * 1024;

class Handback : public std::enable_shared_from_this<Handback> {
 public:
  Handback(const Services& services, HandbackRequest request, std::function<void(Result<Follower, Problem>)> done)
      : services_(services), request_(std::move(request)), done_(std::move(done)) {}

  void prepare() {
    groups_.clear();
    former_.reset();
    for (const Group* group : follower_.groups_in(topology())) {
      if (group->source) return refuse("it takes no writes");
      groups_.push_back({*group});
      if (group->former_source && (!former_ || group->former_source->state == FormerSource::State::kUnfenced))
        former_ = group->former_source;
    }
    if (!former_)
      return refuse(
          "it has no former source. A standby in another fleet takes the writes back with a cut-over of its own");
    if (former_->state == FormerSource::State::kUnfenced)
      return refuse("its former source was not fenced, and may hold writes that this would replace");
    if (former_->state == FormerSource::State::kSettling)
      return retry("its former source has not answered since the cut-over");
    if (!needs_copy_back(*former_) && former_->follows != groups_.front().group.primary_node().client_address()) {
      return retry("its former source has not answered since the group changed its primary");
    }
    const auto self = shared_from_this();
    if (!former_->source.is_shard) return read_servers({.shards = {{former_->source.address, {}, SlotSet::all()}}});
    locate(services_, sources_of(follower_.groups_in(topology())), [self](Result<SourceMap> map) {
      map ? self->read_servers(map.take())
          : self->retry("its former source does not say where its slots are: " + map.error().message);
    });
  }

 private:
  struct Own {
    Group group;
    Result<ServerInfo> info = Error{};
  };
  struct Theirs {
    OutsideShard shard;
    Result<ServerInfo> info = Error{};
    bool is_fenced = false;
    bool has_disk_fault = false;  // For which it refuses writes.
  };

  const topology::Topology& topology() const { return services_.fleet.topology(); }
  void refuse(const std::string& reason) const {
    done_(conflict(fmt::format("{} cannot hand its writes back: {}.", follower_.title(), reason)));
  }
  void retry(const std::string& reason) {
    if (services_.loop.now() - began_ > kTimeForTheSource) return refuse(reason);
    services_.later(kFollowingPoll, [self = shared_from_this()] { self->prepare(); });
  }

  // The follower first, so that a source which is level with it holds all that it had.
  void read(void (Handback::*then)()) {
    Round round(services_);
    for (Own& own : groups_) round.read_info(primary_of(own.group), own.info, "replication");
    round.finish([self = shared_from_this(), then] {
      Round second(self->services_);
      for (Theirs& each : self->theirs_) {
        const Server server{each.shard.primary, self->former_->source.login};
        second.read_info(server, each.info);
        read_fence(second, server, each.is_fenced);
        second.ask(server, {"PING"}, [&each](const Reply& reply) {
          each.has_disk_fault = !reply && reply.error().message.starts_with("MISCONF");
        });
      }
      second.finish([self, then] { (*self.*then)(); });
    });
  }

  // The old primary would be made a replica of one that its sentinels have promoted since.
  void ask_sentinels() {
    Round round(services_);
    const topology::OutsideSource& source = former_->source;
    usurper_.reset();
    for (const Fence& fence : source.sentinels ? source.fences : std::vector<Fence>()) {
      if (fence.kind != Fence::Kind::kSentinel) continue;
      round.ask(sentinel_of(source, fence.address), {"SENTINEL", "GET-MASTER-ADDR-BY-NAME", source.sentinels->name},
                [this](const Reply& reply) {
                  const auto named = reply && reply->items.size() == 2
                                         ? net::address_from(reply->items[0].text, reply->items[1].text)
                                         : std::nullopt;
                  if (named && named != former_->source.address) usurper_ = named;
                });
    }
    round.finish([self = shared_from_this()] { self->read(&Handback::judge); });
  }

  static std::optional<std::string> find_disk_fault(const Theirs& server) {
    if (!server.has_disk_fault && !server.info->aof_fails) return std::nullopt;
    return to_string(server.shard.primary) + " cannot write its files";
  }

  // What would keep a server that holds all the data from keeping it.
  std::optional<std::string> find_unfitness(const Theirs& server) const {
    const std::string address = to_string(server.shard.primary);
    if (server.info->is_over_limit) return address + " has more data than its maxmemory allows. Raise that first";
    if (std::optional<std::string> fault = find_disk_fault(server)) return fault;
    if (server.info->aof_is_behind) return address + " has not written its AOF yet";
    if (needs_copy_back(*former_)) return std::nullopt;
    if (has_lost_count(*former_, *server.info)) return address + " has restarted, so it needs a new copy. Try again";
    if (server.info->stream_errors <= former_->stream_errors) return std::nullopt;
    return address + " could not run some of the group's commands, so it needs a copy of every key. Try again";
  }

  void read_servers(const SourceMap& map) {
    theirs_.clear();
    for (const OutsideShard& shard : map.shards) {
      if (!shard.slots.empty()) theirs_.push_back({shard});
    }
    ask_sentinels();
  }

  void judge() {
    const Own& own = groups_.front();
    if (usurper_) {
      return refuse(fmt::format("the source's sentinels have since made {} its primary. Point them at {} again",
                                to_string(*usurper_), to_string(former_->source.address)));
    }
    for (const Theirs& each : theirs_) {
      const std::string address = to_string(each.shard.primary);
      if (!each.info) return retry(fmt::format("{} cannot be asked: {}", address, each.info.error().message));
      if (needs_copy_back(*former_)) {
        if (!each.info->is_primary || each.shard.slots_move) return retry(address + " is not a primary at rest");
        if (!each.is_fenced)
          return refuse(address + " is no longer fenced, and may hold writes that this would replace");
      } else if (each.info->is_primary) {
        if (each.is_fenced) return retry(address + " has just stopped following the group");
        return refuse(address + " has been made a primary, and may hold writes that this would replace");
      } else if (!own.info || !each.info->link_up || each.info->history != own.info->history ||
                 each.info->offset + kCloseBehindBytes < own.info->offset) {
        return retry(address + " is not following the group closely. Its log says why");
      }
      if (const std::optional<std::string> unfitness = find_unfitness(each)) return retry(*unfitness);
    }
    const std::vector<topology::Change> both{step(StepTransfer::Step::kBeginHandback),
                                             step(StepTransfer::Step::kComplete)};
    if (const Outcome possible = preview_changes(services_.fleet, both); !possible) return done_(possible.error());
    if (request_.is_dry_run) return done_(follower_);
    propose(both.front(), [this](const topology::Verdict& verdict) {
      if (!verdict) return done_(to_problem(verdict.error()));
      frozen_at_ = services_.loop.now();
      renewal_.every(kRenewalPeriod, [this] {
        services_.fleet.propose({.change = step(StepTransfer::Step::kRenew)}, [](const auto&) {});
      });
      read(&Handback::judge_frozen);
    });
  }

  StepTransfer step(StepTransfer::Step which) const { return {follower_.group, follower_.cluster, which, token_}; }

  void propose(topology::Change change, std::function<void(const topology::Verdict&)> done) {
    services_.fleet.propose(
        {.change = std::move(change), .actor = request_.actor},
        [self = shared_from_this(), done = std::move(done)](const auto& verdict) { done(verdict); });
  }

  // A new primary holds the same data, but a scan cannot go on there.
  Status check_stands() const {
    for (const Own& own : groups_) {
      const Group* now = topology().groups.find(own.group.name);
      if (now == nullptr || !now->source || !now->source->transfer || now->source->transfer->token != token_)
        return error("it has been called off");
      if (now->epoch != own.group.epoch) return error("group {} has changed its primary", now->name);
    }
    return services_.fleet.stale() ? error("the sentinels have lost their quorum") : Status();
  }

  void judge_frozen() {
    if (const Status stands = check_stands(); !stands) return give_up(stands.error().message);
    const bool is_frozen =
        std::ranges::all_of(groups_, [&](const Own& own) { return own.info && own.info->hold == token_; });
    if (is_frozen && needs_copy_back(*former_)) return copy();
    const Result<ServerInfo>& theirs = theirs_.front().info;
    if (is_frozen && theirs && !theirs->is_primary && theirs->holds_all_of(*groups_.front().info)) {
      const std::optional<std::string> unfitness = find_unfitness(theirs_.front());
      return unfitness ? give_up(*unfitness) : complete();
    }
    if (services_.loop.now() - frozen_at_ > kTimeToFreeze)
      return give_up(is_frozen ? "the source did not catch up" : "a primary did not stop taking writes");
    services_.later(kFreezePoll, [self = shared_from_this()] { self->read(&Handback::judge_frozen); });
  }

  void copy() {
    const auto self = shared_from_this();
    CopyBack copy{.may_go_on = [self] { return self->check_stands(); }};
    for (const Own& own : groups_) {
      const SlotSet slots = slots_of(own.group, cluster_of(topology(), own.group));
      if (!slots.empty()) copy.from.push_back({primary_of(own.group), slots});
    }
    for (const Theirs& each : theirs_)
      copy.to.push_back({{each.shard.primary, former_->source.login}, each.shard.slots});
    before_ = theirs_;
    copy_back(services_, std::move(copy), [self](const Status& copied) {
      copied ? self->read(&Handback::judge_copy) : self->give_up(copied.error().message);
    });
  }

  // A server that restarted or failed over meanwhile may have lost some of what it was sent.
  void judge_copy() {
    for (std::size_t i = 0; i < theirs_.size(); ++i) {
      const Result<ServerInfo>& now = theirs_[i].info;
      const std::string address = to_string(theirs_[i].shard.primary);
      if (!now || !before_[i].info || !now->is_primary || now->history != before_[i].info->history)
        return give_up(address + " did not stay the primary throughout");
      if (now->evictions != before_[i].info->evictions || now->is_over_limit)
        return give_up(address + " has no room for all the keys. Raise its maxmemory first");
      // A rewrite of its AOF, which the copy may well have set off, leaves the old files whole meanwhile.
      if (const std::optional<std::string> fault = find_disk_fault(theirs_[i])) return give_up(*fault);
    }
    const Status stands = check_stands();
    stands ? complete() : give_up(stands.error().message);
  }

  // All on one group: the others may have been made, or drained, since the cut-over.
  std::vector<Fence> fences_to_lift() const {
    std::vector<Fence> fences;
    for (const Own& own : groups_) {
      for (Fence fence : own.group.former_source ? own.group.former_source->source.fences : std::vector<Fence>()) {
        fence.missed = false;  // It may have been raised since the cut-over.
        if (std::ranges::count(fences, fence.address, &Fence::address) == 0) fences.push_back(std::move(fence));
      }
    }
    for (const Theirs& each : theirs_) {
      std::vector<net::Address> servers = each.shard.replicas;
      servers.push_back(each.shard.primary);
      for (const net::Address& address : servers) {
        if (std::ranges::count(fences, address, &Fence::address) == 0)
          fences.push_back({.address = address, .replaced = {{std::string(kFenceSetting), "0"}}});
      }
    }
    for (Fence& fence : fences) fence.promotes = !needs_copy_back(*former_) && fence.address == former_->source.address;
    return fences;
  }

  void complete() {
    renewal_.cancel();
    StepTransfer change = step(StepTransfer::Step::kComplete);
    const Group& first = groups_.front().group;
    change.fences = {{first.name, fences_to_lift()}};
    propose(std::move(change), [this, name = first.lasting_name()](const topology::Verdict& verdict) {
      if (!verdict)
        return verdict.error().kind == topology::Refusal::Kind::kUnavailable ? done_(to_problem(verdict.error()))
                                                                             : give_up(verdict.error().reason);
      if (former_->supervised) follower_.group = name;
      await_release();
    });
  }

  void await_release() {
    const auto self = shared_from_this();
    const auto find_fenced = [self] { return find_fenced_primary(self->topology(), self->follower_); };
    services_.fleet.await(
        [find_fenced] { return !find_fenced(); }, kTimeToRelease,
        [self, find_fenced](bool) {
          const std::optional<net::Address> fenced = find_fenced();
          if (!fenced) return self->done_(self->follower_);
          self->done_(Problem{
              504,
              fmt::format("{} has given up its writes, but {} may not take them yet. The cluster daemon keeps trying "
                          "to lift its fence: see that it runs, and lets the login run CONFIG and REPLICAOF.",
                          self->follower_.title(), to_string(*fenced))});
        });
  }

  void give_up(const std::string& reason) {
    renewal_.cancel();
    StepTransfer change = step(StepTransfer::Step::kAbort);
    change.reason = reason;
    propose(std::move(change), [this, reason](const topology::Verdict&) {
      refuse(before_.empty()
                 ? reason
                 : reason +
                       ". Until a hand-back succeeds, the source may have only some of the changes since the cut-over");
    });
  }

  const Services& services_;
  const HandbackRequest request_;
  const std::function<void(Result<Follower, Problem>)> done_;
  Follower follower_ = request_.follower;
  const std::string token_ = services_.entropy.hex(topology::kIdDigits);
  const Instant began_ = services_.loop.now();
  Instant frozen_at_;
  net::Timer renewal_{services_.loop};
  std::optional<FormerSource> former_;
  std::vector<Own> groups_;
  std::vector<Theirs> theirs_;
  std::vector<Theirs> before_;  // Empty until a copy back begins.
  std::optional<net::Address> usurper_;
};

}  // namespace

bool needs_copy_back(const FormerSource& former) { return former.state != FormerSource::State::kFollowing; }

void hand_back(const Services& services, HandbackRequest request, std::function<void(Result<Follower, Problem>)> done) {
  std::make_shared<Handback>(services, std::move(request), std::move(done))->prepare();
}

}  // namespace redoubt::clusterd::sources
