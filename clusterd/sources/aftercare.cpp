#include "clusterd/sources/aftercare.h"

#include <algorithm>
#include <list>
#include <memory>

#include "clusterd/sources/fence.h"
#include "clusterd/sources/locator.h"

namespace redoubt::clusterd::sources {
namespace {

using topology::Fence;
using State = topology::FormerSource::State;

constexpr Millis kServingPoll{2};
constexpr Seconds kTimeToServe{1};

class Aftercare : public std::enable_shared_from_this<Aftercare> {
 public:
  Aftercare(const Services& services, topology::Group group, std::function<void(bool)> done)
      : services_(services), group_(std::move(group)), done_(std::move(done)) {}

  // Clients that are sent away from the source must find the group ready.
  void await_serving() {
    Round round(services_);
    round.read_info(primary_of(group_), info_, "replication");
    round.finish([self = shared_from_this()] {
      if (self->info_ && self->info_->is_primary) return self->find();
      if (self->services_.loop.now() - self->began_ > kTimeToServe) return self->done_(false);
      self->services_.later(kServingPoll, [self] { self->await_serving(); });
    });
  }

 private:
  bool is_held() const { return !source_.fences.empty() && source_.fences.back().kind == Fence::Kind::kGroup; }

  // It may have failed over since, unless it is made of stock servers that are fenced.
  void find() {
    if (!is_held() && (former_.state != State::kUnfenced || source_.is_shard)) return look();
    topology::OutsideSource nodes = source_;
    if (is_held())
      nodes = {.address = source_.address,
               .login = source_.login,
               .peers = source_.peers,
               .group = source_.fences.back().group};
    locate(services_, {nodes}, [self = shared_from_this()](const Result<SourceMap>& map) {
      if (map) self->server_.address = map->shards.front().primary;
      self->look();
    });
  }

  void look() {
    Round round(services_);
    // In this order, since another daemon lifts the fence only after it has made the server a replica.
    read_fence(round, server_, is_fenced_);
    round.read_info(server_, info_);
    round.finish([self = shared_from_this()] { self->decide(); });
  }

  void decide() {
    if (!info_) return done_(false);
    const bool follows_us = is_node_of(group_, info_->is_managed ? info_->group_source : info_->follows);
    if (former_.state == State::kUnfenced) {
      if (follows_us && info_->hold.empty()) return note(std::nullopt);
      return done_(info_->group_id.empty() ? info_->is_primary : !info_->group_source);
    }
    if (former_.state == State::kFollowing) {
      if (!follows_us && info_->follows != former_.follows) return note(is_fenced_ ? State::kFenced : State::kUnfenced);
      needs_copy_ = has_lost_count(former_, *info_);
      if (!needs_copy_ && info_->stream_errors > former_.stream_errors) return detach();
      return needs_copy_ || former_.follows != primary_ ? try_login() : done_(false);
    }
    if (former_.state == State::kFenced) {
      // It could not write its config file when it was detached, and has restarted.
      if (former_.follows.port != 0 && (follows_us || info_->follows == former_.follows)) return detach();
      return is_fenced_ || !info_->is_primary ? done_(false) : note(State::kUnfenced);
    }
    if (is_held()) return turn_group_round(follows_us);
    // It has restarted without its fence, so it may hold writes that following would destroy.
    if (!is_fenced_ && !follows_us) return note(State::kUnfenced);
    // It was told to follow before its count was recorded, so these may be commands of the group's.
    needs_copy_ = follows_us && info_->stream_errors > 0;
    release_clients();
  }

  void turn_group_round(bool follows_us) {
    if (info_->hold != source_.fences.back().token)
      return note(follows_us || info_->group_source ? std::nullopt : std::optional(State::kUnfenced));
    Round round(services_);
    round.ask(server_, {"CLIENT", "UNPAUSE"});
    round.ask(server_, {"REDOUBT", "STANDBY", "FOLLOW", info_->hold});
    round.finish([self = shared_from_this()] { self->done_(false); });
  }

  void release_clients() {
    Round round(services_);
    for (const Fence& fence : source_.fences) {
      const Server server{fence.address, source_.login};
      if (fence.missed) continue;
      if (fence.kind == Fence::Kind::kSentinel) {
        quieten(round, sentinel_of(source_, fence.address), source_.sentinels->name, outcomes_.emplace_back());
      } else if (former_.supervised) {
        // They ask the sentinels again, which now name the group's primary.
        for (const char* type : {"normal", "pubsub"}) round.ask(server, {"CLIENT", "KILL", "TYPE", type});
      }
    }
    round.ask(server_, {"CLIENT", "UNPAUSE"});
    round.finish([self = shared_from_this()] { self->can_follow() ? self->try_login() : self->note(State::kFenced); });
  }

  // A full copy would replace whatever only the source holds, and a sentinel at work would undo the change.
  bool can_follow() const {
    const bool is_watched =
        source_.sentinels && !former_.supervised && (outcomes_.empty() || !std::ranges::all_of(outcomes_, &Status::ok));
    return !info_->is_cluster && !source_.leaves_behind && info_->reads_our_snapshots && !is_watched;
  }

  // It may have been handed the writes back meanwhile.
  bool is_outdated() const {
    const topology::Group* now = services_.fleet.topology().groups.find(group_.name);
    return now == nullptr || now->source || now->former_source != group_.former_source;
  }

  // It could not run a command of the group's, as Valkey cannot run some of Redis's. Only a copy back makes it whole.
  // That must not wait for its config file: if the fence is not saved there, the order to follow stays in its place.
  void detach() {
    if (is_outdated()) return done_(false);
    Round round(services_);
    raise_fence(round, server_, outcomes_.emplace_back(), saved_);
    round.finish([self = shared_from_this()] {
      if (!self->outcomes_.back()) return self->done_(false);
      Round second(self->services_);
      second.order(self->server_, {"REPLICAOF", "NO", "ONE"}, self->outcomes_.back());
      second.ask(self->server_, {"CONFIG", "REWRITE"});
      second.finish([self] { self->outcomes_.back() ? self->note(State::kFenced) : self->done_(false); });
    });
  }

  // With a name, since a group that needs no password refuses one that comes alone.
  std::string login_name() const { return source_.login.user.empty() ? "default" : source_.login.user; }

  // If the group does not know the source's login, its operator has given the server another.
  void try_login() {
    Round round(services_);
    round.ask({primary_, topology::Login{}}, {"AUTH", login_name(), source_.login.password},
              [this](const Reply& reply) { knows_login_ = reply.ok(); });
    round.finish([self = shared_from_this()] { self->follow(); }, Millis(500));
  }

  void follow() {
    if (is_outdated()) return done_(false);
    Round round(services_);
    if (knows_login_) {
      round.ask(server_, {"CONFIG", "SET", "masteruser", source_.login.password.empty() ? "" : login_name()});
      round.ask(server_, {"CONFIG", "SET", "masterauth", source_.login.password});
    }
    std::vector<Words> orders{{"REPLICAOF", primary_.host, std::to_string(primary_.port)}};
    if (needs_copy_) {
      // A moment as a primary gives it a history that the group does not know, so it takes a full copy.
      orders = {{"MULTI"}, {"REPLICAOF", "NO", "ONE"}, orders.front(), {"EXEC"}};
    }
    for (Words& words : orders) {
      round.ask(server_, std::move(words), [this](const Reply& reply) {
        if (!reply && followed_) followed_ = reply.error();
      });
    }
    round.finish([self = shared_from_this()] {
      if (self->followed_) return self->lift_own_fence();
      is_forbidden(self->followed_.error()) ? self->note(State::kFenced) : self->done_(false);
    });
  }

  // Being a replica is its fence from now on, so that REPLICAOF NO ONE is all that it takes to make it serve again.
  // One rewrite saves both changes or neither, so its config file never lacks both.
  void lift_own_fence() {
    topology::OutsideSource own = source_;
    std::erase_if(own.fences, [&](const Fence& fence) { return fence.address != source_.address; });
    for (Fence& fence : own.fences)
      std::erase_if(fence.replaced, [](const auto& each) { return each.name == "replica-read-only"; });
    lift_fences(services_, group_, own, [self = shared_from_this()](const auto&) { self->note(State::kFollowing); });
  }

  void note(std::optional<State> state) {
    const net::Address follows = state == State::kFollowing ? primary_
                                 : state == State::kFenced  ? former_.follows
                                                            : net::Address();
    const topology::NoteFormerSource change{group_.name, state, follows, info_->stream_errors, info_->run};
    services_.fleet.propose({.change = change, .if_version = seen_, .reads = std::vector{group_.name}},
                            [self = shared_from_this()](const auto&) { self->done_(false); });
  }

  const Services& services_;
  const topology::Group group_;
  const topology::FormerSource& former_ = *group_.former_source;
  const topology::OutsideSource& source_ = former_.source;
  const net::Address primary_ = group_.primary_node().client_address();
  const std::function<void(bool)> done_;
  const topology::Version seen_ = services_.fleet.topology().version;
  const Instant began_ = services_.loop.now();
  Server server_ = server_of(source_);
  Result<ServerInfo> info_ = Error{};
  Status followed_;
  bool needs_copy_ = false;
  bool is_fenced_ = false;
  bool knows_login_ = false;
  std::list<Status> outcomes_;
  Status saved_;
};

}  // namespace

// A Redoubt server that fails a command takes a full copy by itself.
bool has_lost_count(const topology::FormerSource& former, const ServerInfo& info) {
  return !info.is_redoubt && (info.run != former.run || info.stream_errors < former.stream_errors);
}

void tend_former_source(const Services& services, const topology::Group& group, std::function<void(bool)> done) {
  const topology::FormerSource& former = *group.former_source;
  const bool has_fenced = former.state == State::kFollowing || former.state == State::kFenced;
  const auto go_on = [care = std::make_shared<Aftercare>(services, group, std::move(done))] { care->await_serving(); };
  has_fenced ? raise_missed_fences(services, former.source, go_on) : go_on();
}

}  // namespace redoubt::clusterd::sources
