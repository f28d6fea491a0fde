#include "clusterd/sources/cutover.h"

#include <algorithm>
#include <list>
#include <memory>

#include "clusterd/api/changes.h"
#include "clusterd/sources/cutover_parts.h"
#include "clusterd/sources/fence.h"
#include "clusterd/sources/locator.h"
#include "clusterd/sources/mirror.h"

namespace redoubt::clusterd::sources {
namespace {

using topology::Group;
using topology::StepTransfer;

constexpr Millis kReadinessPoll{50};
constexpr Millis kDrainPoll{1};
constexpr Seconds kLongestDrain{3};
constexpr Seconds kTimeToSettle{10};
constexpr Seconds kTimeToLift{3};

class Cutover : public std::enable_shared_from_this<Cutover> {
 public:
  Cutover(const Services& services, CutoverRequest request, std::function<void(Result<CutoverResult, Problem>)> done)
      : services_(services), request_(std::move(request)), done_(std::move(done)) {}

  void find_source() {
    const std::vector<const Group*> groups = follower_.following_in(topology());
    if (groups.empty())
      return done_(conflict(fmt::format("{} has no outside source, and takes writes already.", follower_.title())));
    for (const Group* group : groups) {
      if (group->source->is_waiting()) {
        return retry(
            {"it is handing its writes over to its source. If that side is gone for good, force takes them back"});
      }
      if (group->source->transfer) return retry({"another cut-over is under way", kTimeForTheSource});
    }
    locate(services_, sources_of(groups),
           [self = shared_from_this()](Result<SourceMap> map) { self->take_map(std::move(map)); });
  }

 private:
  using Step = void (Cutover::*)();

  const topology::Topology& topology() const { return services_.fleet.topology(); }
  std::function<void()> then(Step step) {
    return [self = shared_from_this(), step] { (*self.*step)(); };
  }

  void retry(const CutoverObstacle& obstacle) {
    // The wait for the copy takes nothing from the checks that follow it.
    if (services_.loop.now() - linked_at_.value_or(began_) < obstacle.patience)
      return services_.later(kReadinessPoll, then(&Cutover::find_source));
    done_(conflict(fmt::format("{} is not ready for the cut-over: {}.", follower_.title(), obstacle.reason)));
  }

  // The first obstacle of any part.
  Obstacle find(const std::function<Obstacle(CutoverPart&)>& check) {
    for (CutoverPart& part : parts_) {
      Obstacle obstacle = check(part);
      if (obstacle && !follower_.cluster.empty())
        obstacle->reason = fmt::format("in group {}, {}", part.group.name, obstacle->reason);
      if (obstacle) return obstacle;
    }
    return std::nullopt;
  }

  void take_map(Result<SourceMap> map) {
    if (!map) return retry({"nobody says where its source's primary is: " + map.error().message, kTimeToCatchUp});
    const Assignment assignment = assign_shards(topology(), follower_, *map);
    if (!assignment.unfollowed.empty()) {
      return retry({fmt::format("no group copies the source's shard at {}. Add a group to the cluster",
                                to_string(assignment.unfollowed.front()))});
    }
    const auto is_followed = [&](const Group* group) { return map->find(group->source->address) != nullptr; };
    const std::vector<const Group*> groups = follower_.following_in(topology());
    const bool is_tracked = follower_.cluster.empty() ? std::ranges::all_of(groups, is_followed)
                                                      : is_in_force(topology(), follower_, assignment);
    if (groups.empty() || !is_tracked)
      return retry({"its source has just changed its primary or moved slots", kTimeToCatchUp});
    map_ = map.take();
    std::list<CutoverPart> earlier = std::exchange(parts_, {});
    for (const Group* group : groups) {
      const auto known =
          std::ranges::find(earlier, group->name, [](const CutoverPart& part) { return part.group.name; });
      parts_.push_back({*group, known != earlier.end() ? known->first : CutoverReading()});
    }
    read_source(&Cutover::read_nodes_to_judge);
  }

  void read_source(Step next) {
    Round round(services_);
    for (CutoverPart& part : parts_) part.read_source(round);
    round.finish(then(next));
  }

  // False if a group no longer follows the same server.
  bool read_nodes(Step next) {
    const auto is_same = [&](const CutoverPart& part) {
      const Group* now = topology().groups.find(part.group.name);
      return now != nullptr && now->source && now->created == part.group.created &&
             now->source->address == part.source().address && now->source->given == part.source().given;
    };
    if (!std::ranges::all_of(parts_, is_same)) return false;
    checked_ = topology().version;
    Round round(services_);
    for (CutoverPart& part : parts_) {
      part.last.at = services_.loop.now();
      part.read_nodes(round, services_.state(), *topology().groups.find(part.group.name));
    }
    round.finish(then(next), Millis(500));
    return true;
  }

  void read_nodes_to_judge() {
    if (!read_nodes(&Cutover::judge)) retry({"its source has just changed", kTimeToCatchUp});
  }

  void judge() {
    for (CutoverPart& part : parts_) {
      const CutoverReading& first = part.first;
      const bool is_same_stream = first.primary && part.last.primary && first.primary->link_up &&
                                  first.primary->history == part.last.primary->history;
      if (!is_same_stream) part.first = part.last;
    }
    const auto is_linked = [](const CutoverPart& part) { return part.last.primary && part.last.primary->link_up; };
    if (!linked_at_ && std::ranges::all_of(parts_, is_linked)) linked_at_ = services_.loop.now();
    if (Obstacle found =
            find([&](const CutoverPart& part) { return check_following(topology(), part.group, part.last); }))
      return retry(*found);
    const auto is_blind = [](const CutoverPart& part) { return !part.last.source; };
    if (std::ranges::any_of(parts_, is_blind)) unfenceable_ = "its login may not run INFO";
    if (!unfenceable_.empty()) return judge_unfenced();
    // Under load it is never quite level, so it is enough that it has what the source had a moment ago.
    const Obstacle behind = find([&](CutoverPart& part) {
      const ServerInfo& goal = part.first.source ? *part.first.source : *part.last.source;
      const Obstacle lag = check_level(part.group, goal, part.last);
      return lag ? lag : part.check_slots(topology());
    });
    for (CutoverPart& part : parts_) part.first = part.last;
    if (behind) return retry(*behind);
    Round round(services_);
    for (CutoverPart& part : parts_) part.survey(round, map_, token_);
    round.finish(then(&Cutover::judge_fences), Millis(1000));
  }

  void judge_fences() {
    notes_.clear();
    const CutoverPart& first = parts_.front();
    const Status& can_fence = first.targets.front().fenced;
    const bool is_lone = !first.source().sentinels && !first.source().is_shard && !first.is_group();
    if (is_lone && (first.last.source->is_managed || (!can_fence && is_forbidden(can_fence.error())))) {
      unfenceable_ = can_fence ? "its release cannot be held" : can_fence.error().message;
      return judge_unfenced();
    }
    if (Obstacle found = find([&](CutoverPart& part) { return part.choose_targets(notes_); })) return retry(*found);
    copy_users(&Cutover::begin);
  }

  // Only a lone server's operator can be sure to have stopped all of its writers.
  void judge_unfenced() {
    const CutoverPart& part = parts_.front();
    if (part.source().sentinels || part.source().is_shard)
      return retry({"its source cannot be fenced: " + unfenceable_});
    if (Obstacle found = check_stopped(part.group, part.first, part.last)) {
      found->reason += fmt::format(". The source cannot be fenced from here: {}", unfenceable_);
      return retry(*found);
    }
    notes_ = {fmt::format("The source was not fenced, since {}. Keep it from taking writes.", unfenceable_)};
    copy_users(&Cutover::leave_unfenced);
  }

  void copy_users(Step next) {
    mirror(services_, follower_, [self = shared_from_this(), next](const MirrorReport& report) {
      const Group* replaced = supervised_group(self->topology(), self->parts_.front().source());
      self->replaces_ = replaced != nullptr ? replaced->name : "";
      // Applications that keep their address keep their logins too.
      const std::vector<std::string>& problems =
          report.failures.empty() && replaced != nullptr ? report.kept_safe : report.failures;
      if (!problems.empty()) {
        return self->done_(conflict(fmt::format(
            "{} is not ready for the cut-over. {} Mend that, or set the source again so that it copies no users.",
            self->follower_.title(), problems.front())));
      }
      for (const auto* sentences : {&report.kept_safe, &report.remarks})
        std::ranges::copy(*sentences, std::back_inserter(self->notes_));
      if (const Outcome allowed = self->request_.may_begin(); !allowed) return self->done_(allowed.error());
      self->request_.is_dry_run ? self->done_(self->result()) : (*self.*next)();
    });
  }

  void propose(topology::Change change, bool is_conditional, std::function<void(const topology::Verdict&)> done) {
    control::Propose proposal{.change = std::move(change), .actor = request_.actor};
    if (is_conditional) proposal.if_version = checked_;
    if (is_conditional && topology().is_upgraded()) {
      proposal.reads.emplace();
      for (const CutoverPart& part : parts_) proposal.reads->push_back(part.group.name);
      if (!replaces_.empty()) proposal.reads->push_back(replaces_);
    }
    services_.fleet.propose(std::move(proposal), [self = shared_from_this(),
                                                  done = std::move(done)](const auto& verdict) { done(verdict); });
  }

  StepTransfer step(StepTransfer::Step which) const { return {follower_.group, follower_.cluster, which, token_}; }

  void leave_unfenced() {
    propose(topology::SetSource{follower_.group}, true, [this](const topology::Verdict& verdict) {
      if (!verdict && verdict.error().kind == topology::Refusal::Kind::kStale)
        return retry({"the topology keeps changing", kTimeForTheSource});
      if (!verdict) return done_(to_problem(verdict.error()));
      parts_.front().first = parts_.front().last;
      read_source(&Cutover::confirm_source_is_unchanged);
    });
  }

  // Nothing but the operator's pause holds the source's writes, and a success invites them to overwrite the source.
  void confirm_source_is_unchanged() {
    const CutoverPart& part = parts_.front();
    if (!part.first.source || !part.last.source || !part.last.source->was_written_since(*part.first.source))
      return finish();
    done_(node_failure(fmt::format(
        "{} was cut over, but its source took writes at that moment, which the group may lack. Keep the source's data.",
        follower_.title())));
  }

  void begin() {
    StepTransfer change = step(StepTransfer::Step::kBeginCutover);
    for (const CutoverPart& part : parts_) change.fences.push_back({part.group.name, part.fences()});
    // A refusal of the last step is better known before the source is touched.
    StepTransfer last = step(StepTransfer::Step::kComplete);
    last.replaces = replaces_;
    const std::vector<topology::Change> both{change, last};
    if (const Outcome possible = preview_changes(services_.fleet, both); !possible)
      return retry({possible.error().detail.substr(0, possible.error().detail.size() - 1), kTimeToCatchUp});
    propose(std::move(change), false, [this](const topology::Verdict& verdict) {
      if (!verdict && verdict.error().kind == topology::Refusal::Kind::kConflict)
        return retry({verdict.error().reason, kTimeForTheSource});
      verdict ? pause() : done_(to_problem(verdict.error()));
    });
  }

  // The pause spares clients the fence's errors. A source that refuses it is fenced all the same.
  void pause() {
    paused_at_ = services_.loop.now();
    Round round(services_);
    for (CutoverPart& part : parts_) {
      round.ask(server_of(part.source()), {"CLIENT", "PAUSE", std::to_string(part.longest_pause.count()), "WRITE"});
      round.read_info(server_of(part.source()), part.last.source);
    }
    round.finish(then(&Cutover::drain));
  }

  void drain() {
    if (!read_nodes(&Cutover::judge_drain)) give_up("its source was changed meanwhile");
  }

  void wait_or_give_up(const CutoverObstacle& obstacle, Step again) {
    if (obstacle.patience == Seconds(0) || services_.loop.now() - paused_at_ > kLongestDrain)
      return give_up(obstacle.reason);
    services_.later(kDrainPoll, then(again));
  }

  void judge_drain() {
    const Obstacle behind = find([&](const CutoverPart& part) -> Obstacle {
      if (!part.last.source)
        return CutoverObstacle{"its source stopped answering: " + part.last.source.error().message};
      if (Obstacle lag = check_level(part.group, *part.last.source, part.last)) return lag;
      return is_fenced_ && !part.source().leaves_behind ? check_key_counts(*part.last.source, *part.last.primary)
                                                        : std::nullopt;
    });
    if (behind) return wait_or_give_up(*behind, &Cutover::drain);
    if (is_fenced_) return complete();
    Round round(services_);
    for (CutoverPart& part : parts_) {
      part.raise(round, topology());
      part.read_source(round);
    }
    round.finish(then(&Cutover::verify));
  }

  void read_and_verify() { read_source(&Cutover::verify); }

  void verify() {
    if (Obstacle found = find([&](const CutoverPart& part) { return part.check_fenced(topology()); }))
      return wait_or_give_up(*found, &Cutover::read_and_verify);
    is_fenced_ = true;
    drain();
  }

  void complete() {
    StepTransfer change = step(StepTransfer::Step::kComplete);
    change.replaces = replaces_;
    propose(std::move(change), true, [this](const topology::Verdict& verdict) {
      using Kind = topology::Refusal::Kind;
      if (verdict) return settle();
      if (verdict.error().kind == Kind::kUnavailable) {
        return done_(
            unavailable(fmt::format("The sentinels did not confirm the cut-over: {}. The source stays fenced until "
                                    "they answer again. Then either {} takes writes, or the fence is lifted.",
                                    verdict.error().reason, follower_.group + follower_.cluster)));
      }
      const bool was_overtaken = verdict.error().kind == Kind::kStale && topology().version > checked_;
      wait_or_give_up({verdict.error().reason, was_overtaken ? kTimeToCatchUp : Seconds(0)}, &Cutover::drain);
    });
  }

  // If it has been called off, another cut-over may have raised the same fences since.
  bool is_ours(const std::string& name) const {
    const Group* group = topology().groups.find(name);
    return group != nullptr && group->source && (!group->source->transfer || group->source->transfer->token == token_);
  }

  // Only this object could complete the transfer, so the source need not wait for the sentinels.
  void give_up(const std::string& reason) {
    for (const CutoverPart& part : parts_) {
      topology::OutsideSource source = part.source();
      if (source.fences.empty()) source.fences = part.fences();
      if (is_ours(part.group.name)) lift_fences(services_, part.group, source, [](const auto&) {});
    }
    StepTransfer change = step(StepTransfer::Step::kAbort);
    change.reason = reason;
    propose(std::move(change), false, [this, reason](const topology::Verdict&) {
      const auto self = shared_from_this();
      const auto is_lifted = [self] {
        return std::ranges::all_of(self->follower_.following_in(self->topology()), [](const Group* group) {
          return std::ranges::all_of(group->source->fences, &topology::Fence::unsaved);
        });
      };
      services_.fleet.await(is_lifted, kTimeToLift, [self, reason](bool) {
        const std::optional<net::Address> fenced = find_fenced_primary(self->topology(), self->follower_);
        const std::string outcome =
            fenced ? fmt::format("{} may refuse writes until its fence is lifted", to_string(*fenced))
                   : "its source goes on serving";
        self->done_(
            conflict(fmt::format("{} was not cut over, and {}: {}.", self->follower_.title(), outcome, reason)));
      });
    });
  }

  void settle() {
    if (!replaces_.empty()) follower_.group = replaces_;
    for (const CutoverPart& part : parts_) {
      for (const FenceTarget& target : part.targets) {
        if (target.saved) continue;
        notes_.push_back(fmt::format("{} could not write its config file, so it takes writes again if it is restarted.",
                                     to_string(target.fence.address)));
      }
    }
    const auto self = shared_from_this();
    await_writes(services_, follower_, [self](const Outcome& serving) {
      if (!serving) return self->done_(serving.error());
      self->paused_ = std::chrono::ceil<Millis>(self->services_.loop.now() - self->paused_at_);
      const auto is_settled = [self] {
        return std::ranges::none_of(self->follower_.groups_in(self->topology()), [](const Group* group) {
          return group->former_source && group->former_source->state == topology::FormerSource::State::kSettling;
        });
      };
      self->services_.fleet.await(is_settled, kTimeToSettle, [self](bool settled) {
        if (!settled)
          self->notes_.emplace_back(
              "The source is fenced, and has not answered since. It is told to follow as soon as it does.");
        self->done_(self->result());
      });
    });
  }

  void finish() {
    await_writes(services_, follower_, [self = shared_from_this()](const Outcome& serving) {
      serving ? self->done_(self->result()) : self->done_(serving.error());
    });
  }

  CutoverResult result() const { return {follower_, paused_, notes_, unfenceable_.empty()}; }

  const Services& services_;
  const CutoverRequest request_;
  const std::function<void(Result<CutoverResult, Problem>)> done_;
  Follower follower_ = request_.follower;
  const std::string token_ = services_.entropy.hex(topology::kIdDigits);
  const Instant began_ = services_.loop.now();
  std::optional<Instant> linked_at_;
  SourceMap map_;
  std::list<CutoverPart> parts_;
  topology::Version checked_{};  // In which the nodes were last read.
  std::string unfenceable_;      // Why, if it is.
  std::string replaces_;
  Instant paused_at_;
  bool is_fenced_ = false;
  std::optional<Millis> paused_;
  std::vector<std::string> notes_;
};

void poll_writes(const Services& services, const Follower& follower, Instant deadline,
                 const std::function<void(Outcome)>& done) {
  const std::vector<const Group*> groups = follower.groups_in(services.fleet.topology());
  const auto infos = std::make_shared<std::vector<Result<ServerInfo>>>(groups.size(), Error{});
  const auto has_holders = [&](const Group* group) {
    return !group->is_sync() || group->in_sync.size() >= group->min_in_sync();
  };
  const bool have_holders = std::ranges::all_of(groups, has_holders);
  Round round(services);
  for (std::size_t i = 0; i < groups.size(); ++i) round.read_info(primary_of(*groups[i]), (*infos)[i], "replication");
  round.finish([=, &services] {
    if (have_holders && std::ranges::all_of(*infos, [](const auto& info) { return info && info->is_primary; }))
      return done({});
    if (services.loop.now() < deadline)
      return services.later(kDrainPoll, [=, &services] { poll_writes(services, follower, deadline, done); });
    done(Problem{504, fmt::format("{} was cut over, but takes no writes yet: {}.", follower.title(),
                                  have_holders ? "a primary does not serve" : "too few nodes are in sync")});
  });
}

}  // namespace

void cut_over(const Services& services, CutoverRequest request,
              std::function<void(Result<CutoverResult, Problem>)> done) {
  std::make_shared<Cutover>(services, std::move(request), std::move(done))->find_source();
}

void await_writes(const Services& services, const Follower& follower, std::function<void(Outcome)> done) {
  poll_writes(services, follower, services.loop.now() + kTimeToSettle, done);
}

}  // namespace redoubt::clusterd::sources
