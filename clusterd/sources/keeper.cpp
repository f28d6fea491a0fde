#include "clusterd/sources/keeper.h"

#include <algorithm>
#include <set>
#include <tuple>

#include "clusterd/fleet/gather.h"
#include "clusterd/monitoring/wording.h"
#include "clusterd/sources/aftercare.h"
#include "clusterd/sources/fence.h"
#include "clusterd/sources/locator.h"
#include "clusterd/sources/mirror.h"

namespace redoubt::clusterd::sources {
namespace {

using topology::Group;
using topology::Transfer;

constexpr Millis kKeeperTick{50};
constexpr Millis kReadingRest{500};
constexpr Millis kMirroringRest{2000};
constexpr Millis kWatchingRest{1000};
constexpr Millis kIdleRest{5000};
constexpr Seconds kIdleAfter{600};
constexpr Seconds kAbandonedAfter{4};
constexpr int kLostAfterTries = 3;

auto news_in(const SourceStatus& status) {
  return std::tuple(status.link, status.cause, status.lost_track, status.uncopied, status.former_takes_writes);
}

Millis rest_after_tending(const topology::FormerSource& former, Instant::duration unchanged_for) {
  if (former.state == topology::FormerSource::State::kSettling) return kKeeperTick;
  const bool awaits_server = std::ranges::any_of(former.source.fences, &topology::Fence::missed);
  return unchanged_for < kIdleAfter || awaits_server ? kWatchingRest : kIdleRest;
}

}  // namespace

struct Keeper::Readings {
  struct Shard {
    Group group;
    Result<ServerInfo> source = Error{};
    Result<ServerInfo> primary = Error{};
  };

  Follower follower;
  Instant asked;
  std::vector<Shard> shards;
};

Keeper::Keeper(Services services, std::function<void()> on_change)
    : services_(std::move(services)),
      on_change_(std::move(on_change)),
      review_(services_.loop, [this] { tick(); }),
      timer_(services_.loop) {
  services_.fleet.on_change([this] { review_.soon(); });
}

void Keeper::tick() {
  std::set<Follower> followers;
  std::set<std::string, std::less<>> tended;
  for (const Group& group : services_.fleet.topology().groups) {
    if (group.source) followers.insert(Follower::of(group));
    if (group.source || !group.former_source) continue;
    tended.insert(group.name);
    std::shared_ptr<Chore>& chore = tending_[group.name];
    if (!chore) chore = std::make_shared<Chore>();
    run(*chore, chore, group.changed, [&](const Done& done) {
      const Millis rest = rest_after_tending(*group.former_source, services_.loop.now() - chore->changed_at);
      tend_former_source(services_, group, [this, done, rest, name = group.name](bool takes_writes) {
        if (std::exchange(statuses_[name].former_takes_writes, takes_writes) != takes_writes) on_change_();
        done(rest);
      });
    });
  }
  const auto follows = [&](const std::string& name) {
    const Group* group = services_.fleet.topology().groups.find(name);
    return group != nullptr && group->source;
  };
  std::erase_if(watches_, [&](const auto& entry) { return !followers.contains(entry.first); });
  std::erase_if(tending_, [&](const auto& entry) { return !tended.contains(entry.first); });
  std::erase_if(meters_, [&](const auto& entry) { return !follows(entry.first); });
  std::erase_if(statuses_, [&](const auto& entry) { return !follows(entry.first) && !tended.contains(entry.first); });
  for (const Follower& follower : followers) {
    std::shared_ptr<Watch>& known = watches_[follower];
    if (!known) known = std::make_shared<Watch>();
    watch(follower, known);
  }
  if (!followers.empty() || !tended.empty()) timer_.after(kKeeperTick, [this] { tick(); });
}

void Keeper::run(Chore& chore, std::shared_ptr<void> owner, topology::Version changed,
                 const std::function<void(Done)>& work) {
  if (chore.running || (services_.loop.now() < chore.due && changed <= chore.begun_in)) return;
  chore.running = true;
  if (std::exchange(chore.begun_in, changed) != changed) chore.changed_at = services_.loop.now();
  work([this, &chore, owner = std::move(owner)](Millis rest) {
    chore.running = false;
    chore.due = services_.loop.now() + rest;
  });
}

void Keeper::watch(const Follower& follower, const std::shared_ptr<Watch>& watch) {
  topology::Version changed{};
  topology::Version given{};
  std::optional<Transfer> transfer;
  bool has_fences = false;
  for (const Group* group : follower.following_in(services_.fleet.topology())) {
    changed = std::max(changed, group->changed);
    given = std::max(given, group->source->given);
    has_fences |= !group->source->fences.empty();
    if (group->source->transfer) transfer = group->source->transfer;
  }
  abort_if_abandoned(follower, *watch, transfer);
  if (transfer) return;
  run(watch->reading, watch, changed, [&](const Done& done) { read(follower, done); });
  // An old view of the topology may not show a cut-over that has since begun, or ended.
  if (services_.fleet.stale() || !services_.fleet.topology().is_upgraded()) return;
  if (has_fences) run(watch->lifting, watch, changed, [&](const Done& done) { lift(follower, done); });
  run(watch->tracking, watch, given, [&](const Done& done) { track(follower, watch, done); });
  run(watch->mirroring, watch, given, [&](const Done& done) {
    mirror(services_, follower, [this, follower, done](const MirrorReport& report) {
      update(follower, [&](const Group&, SourceStatus& status) { status.uncopied = report.failures; });
      done(report.failures.empty() ? kMirroringRest : kReadingRest);
    });
  });
}

// Calling a transfer off is always safe: if its daemon is only slow, that daemon's next step is refused.
void Keeper::abort_if_abandoned(const Follower& follower, Watch& watch, const std::optional<Transfer>& transfer) {
  const Instant now = services_.loop.now();
  if (std::exchange(watch.transfer, transfer) != transfer) watch.transfer_seen = now;
  if (!transfer || transfer->stage == Transfer::Stage::kHeld || now - watch.transfer_seen < kAbandonedAfter) return;
  watch.transfer_seen = now - kAbandonedAfter + kReadingRest;
  const topology::StepTransfer abort{.group = follower.group,
                                     .cluster = follower.cluster,
                                     .step = topology::StepTransfer::Step::kAbort,
                                     .token = transfer->token,
                                     .reason = "the cluster daemon that began it did not finish"};
  services_.fleet.propose({.change = abort}, [](const auto&) {});
}

void Keeper::read(const Follower& follower, const Done& done) {
  const auto readings = std::make_shared<Readings>(Readings{follower, services_.loop.now()});
  for (const Group* group : follower.following_in(services_.fleet.topology())) readings->shards.push_back({*group});
  Round round(services_);
  for (Readings::Shard& shard : readings->shards) round.read_info(server_of(*shard.group.source), shard.source);
  round.finish([this, readings, done] {
    Round second(services_);
    for (Readings::Shard& shard : readings->shards)
      second.read_info(primary_of(shard.group), shard.primary, "replication");
    second.finish([this, readings, done] {
      take(*readings);
      const auto is_up = [](const Readings::Shard& shard) { return shard.primary && shard.primary->link_up; };
      done(std::ranges::all_of(readings->shards, is_up) ? kReadingRest : kReadingRest / 2);
    });
  });
}

void Keeper::take(const Readings& readings) {
  update(readings.follower, [&](const Group& group, SourceStatus& status) {
    const auto shard = std::ranges::find(readings.shards, group.name, [](const auto& each) { return each.group.name; });
    if (shard == readings.shards.end() || shard->group.source->address != group.source->address ||
        group.source->transfer)
      return;
    const bool was_down = status.link == SourceStatus::Link::kDown;
    meters_[group.name].measure(readings.asked, shard->source, shard->primary, status);
    // One reading may have caught a link that was only being dialled anew.
    const bool is_lost = was_down && status.link == SourceStatus::Link::kDown && group.source->outage.empty();
    const bool is_back = status.link == SourceStatus::Link::kFollowing && !group.source->outage.empty();
    if (!is_lost && !is_back) return;
    services_.fleet.propose({.change = topology::NoteSource{.group = group.name, .outage = status.cause}},
                            [](const auto&) {});
  });
}

void Keeper::track(const Follower& follower, const std::shared_ptr<Watch>& watch, const Done& done) {
  const topology::Version seen = services_.fleet.topology().version;
  const std::vector<topology::OutsideSource> known = sources_of(follower.following_in(services_.fleet.topology()));
  locate(services_, known, [=, this](const Result<SourceMap>& map) {
    const topology::Topology& topology = services_.fleet.topology();
    const Assignment assignment = map ? assign_shards(topology, follower, *map) : Assignment();
    watch->times_lost = map ? 0 : watch->times_lost + 1;
    std::string problem =
        watch->times_lost >= kLostAfterTries ? "nobody says where its primary is: " + map.error().message : "";
    if (!assignment.unfollowed.empty()) {
      problem = fmt::format("no group is left to copy {}, such as the one at {}",
                            counted(assignment.unfollowed.size(), "shard"), to_string(assignment.unfollowed.front()));
    }
    update(follower, [&](const Group&, SourceStatus& status) {
      status.lost_track = problem;
      status.has_gaps = !assignment.unfollowed.empty();
    });
    if (assignment.shards.empty() || (is_in_force(topology, follower, assignment) && map->group == known.front().group))
      return done(kReadingRest);
    const auto groups = topology::groups_named(topology, follower.group, follower.cluster);
    services_.fleet.propose(
        {.change = topology::TrackSource{follower.group, follower.cluster, assignment.shards, map->group},
         .if_version = seen,
         .reads = *groups},
        [done](const topology::Verdict& verdict) { done(verdict ? kReadingRest : kKeeperTick); });
  });
}

void Keeper::lift(const Follower& follower, const Done& done) {
  const std::vector<const Group*> groups = follower.following_in(services_.fleet.topology());
  const auto lift_one = [&](std::size_t i, const std::function<void(bool)>& finished) {
    lift_fences(services_, *groups[i], *groups[i]->source, [this, finished](topology::NoteSource note) {
      if (note.lifted.empty() && !note.unsaved) return finished(false);
      services_.fleet.propose({.change = std::move(note)}, [finished](const auto&) { finished(true); });
    });
  };
  // A config file may stay read-only for good, and its server logs each attempt.
  const bool only_saves = std::ranges::all_of(
      groups, [](const Group* group) { return std::ranges::all_of(group->source->fences, &topology::Fence::unsaved); });
  gather<bool>(groups.size(), lift_one,
               [done, only_saves](const auto&) { done(only_saves ? kIdleRest : kReadingRest / 2); });
}

void Keeper::update(const Follower& follower, const std::function<void(const Group&, SourceStatus&)>& change) {
  for (const Group* group : follower.following_in(services_.fleet.topology())) {
    SourceStatus& status = statuses_[group->name];
    const auto before = news_in(status);
    change(*group, status);
    if (news_in(status) != before) on_change_();
  }
}

}  // namespace redoubt::clusterd::sources
