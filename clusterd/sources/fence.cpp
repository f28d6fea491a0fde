#include "clusterd/sources/fence.h"

#include <list>
#include <memory>
#include <set>
#include <utility>

#include "clusterd/sources/locator.h"

namespace redoubt::clusterd::sources {
namespace {

using topology::Fence;

// A lag of 0 turns the count off, and a replica may have been made writable.
constexpr std::pair<std::string_view, std::string_view> kFenceSettings[] = {
    {kFenceSetting, kUnreachableCount}, {"min-replicas-max-lag", "10"}, {"replica-read-only", "yes"}};

// A server that has no config file, or never lets this login rewrite it, has no fence there either.
bool may_keep_fence_in_file(const Reply& rewritten) {
  return !rewritten && !is_forbidden(rewritten.error()) &&
         rewritten.error().message.find("without a config file") == std::string::npos;
}

class Lifting : public std::enable_shared_from_this<Lifting> {
 public:
  Lifting(const Services& services, topology::Group group, topology::OutsideSource source,
          std::function<void(topology::NoteSource)> done)
      : services_(services), group_(std::move(group)), source_(std::move(source)), done_(std::move(done)) {}

  void look() {
    Round round(services_);
    for (const Fence& fence : source_.fences) {
      Attempt& attempt = attempts_.emplace_back(Attempt{fence});
      if (fence.kind == Fence::Kind::kGroup) {
        resume_group(round, fence, attempt.lifted);
      } else if (fence.kind == Fence::Kind::kSentinel) {
        look_at_sentinel(round, attempt);
      } else if (fence.unsaved) {
        look_at_server(round, attempt);
      } else {
        lift_server(round, attempt, fence.promotes, true);
      }
    }
    round.finish([self = shared_from_this()] { self->act_on_readings(); });
  }

 private:
  struct Attempt {
    const Fence& fence;
    Status lifted;
    bool is_saved = true;
    bool stands = false;  // Only read from a sentinel, or from a server whose fence is unsaved.
    Result<ServerInfo> info = Error{};
  };

  void lift_server(Round& round, Attempt& attempt, bool promotes, bool restores) const {
    const Server server{attempt.fence.address, source_.login};
    if (promotes) round.order(server, {"REPLICAOF", "NO", "ONE"}, attempt.lifted);
    for (const topology::NodeSetting& each : restores ? attempt.fence.replaced : topology::NodeSettings())
      round.order(server, {"CONFIG", "SET", each.name, each.value}, attempt.lifted);
    if (!attempt.fence.unsaved) round.ask(server, {"CLIENT", "UNPAUSE"});
    round.ask(server, {"CONFIG", "REWRITE"},
              [&attempt](const Reply& reply) { attempt.is_saved = !may_keep_fence_in_file(reply); });
  }

  // It is its operator's again, so only what a restart has brought back from its file is undone.
  void look_at_server(Round& round, Attempt& attempt) const {
    const Server server{attempt.fence.address, source_.login};
    round.read_info(server, attempt.info, "replication");
    round.read_setting(server, std::string(kFenceSetting), [&attempt](const Result<std::string>& value) {
      attempt.stands = value && *value == kUnreachableCount;
      if (!value || !attempt.info) attempt.lifted = Error{};
    });
  }

  // The order takes a moment, so it is a later call that sees the hold gone.
  void resume_group(Round& round, const Fence& fence, Status& outcome) const {
    const Server server = server_of(source_);
    round.ask(server, {"CLIENT", "UNPAUSE"});
    round.ask(server, {"INFO", "replication"}, [&outcome, &fence](const Reply& reply) {
      if (!reply || parse_server_info(reply->text).ended_hold != fence.token) outcome = Error{};
    });
    round.ask(server, {"REDOUBT", "STANDBY", "RESUME", fence.token});
  }

  void look_at_sentinel(Round& round, Attempt& attempt) const {
    if (!source_.sentinels) return;
    round.ask(sentinel_of(source_, attempt.fence.address), {"SENTINEL", "MASTER", source_.sentinels->name},
              [&attempt](const Reply& reply) {
                if (!reply && !reply.error().message.starts_with("ERR No such")) attempt.lifted = reply.error();
                attempt.stands = reply && field_in(*reply, "quorum") == kUnreachableCount;
              });
  }

  // It has long thought the primary down, and would fail it over unless it forgets that first.
  void wake_sentinel(Round& round, Attempt& attempt) const {
    const Server sentinel = sentinel_of(source_, attempt.fence.address);
    round.order(sentinel, {"SENTINEL", "RESET", source_.sentinels->name}, attempt.lifted);
    for (const topology::NodeSetting& each : attempt.fence.replaced)
      round.order(sentinel, {"SENTINEL", "SET", source_.sentinels->name, each.name, each.value}, attempt.lifted);
  }

  void act_on_readings() {
    Round round(services_);
    for (Attempt& attempt : attempts_) {
      const Fence& fence = attempt.fence;
      if (fence.kind == Fence::Kind::kSentinel && attempt.stands) wake_sentinel(round, attempt);
      if (!fence.unsaved || !attempt.lifted) continue;
      // If the source has failed over since, its sentinels give this server its role.
      const bool promotes = fence.address == source_.address && is_node_of(group_, attempt.info->follows);
      lift_server(round, attempt, promotes, attempt.stands);
    }
    round.finish([self = shared_from_this()] { self->report(); });
  }

  void report() const {
    topology::NoteSource note{.group = group_.name};
    for (const Attempt& attempt : attempts_) {
      // One that is still marked as missed has never been raised.
      if (attempt.fence.missed || (attempt.lifted && attempt.is_saved)) {
        note.lifted.push_back(attempt.fence);
      } else if (attempt.lifted && !attempt.fence.unsaved) {
        if (!note.unsaved) note.unsaved.emplace();
        note.unsaved->push_back(attempt.fence);
      }
    }
    done_(std::move(note));
  }

  const Services& services_;
  const topology::Group group_;
  const topology::OutsideSource source_;
  const std::function<void(topology::NoteSource)> done_;
  std::list<Attempt> attempts_;
};

}  // namespace

void survey_server(Round& round, const Server& server, Fence& fence, Status& outcome) {
  for (const auto& [name, fenced] : kFenceSettings) {
    round.read_setting(server, std::string(name), [&fence, &outcome, name = name](const Result<std::string>& value) {
      if (!value && outcome) outcome = value.error();
      // A fence that nobody remembers is not worth putting back.
      if (value) fence.replaced.push_back({std::string(name), *value == kUnreachableCount ? "0" : *value});
    });
  }
  // Rights are checked before the value is, so this tells whether the login has them, and changes nothing.
  round.ask(server, {"CONFIG", "SET", std::string(kFenceSetting), "none"}, [&outcome](const Reply& reply) {
    if (!reply && is_forbidden(reply.error()) && outcome) outcome = reply.error();
  });
}

void raise_fence(Round& round, const Server& server, Status& outcome, Status& saved) {
  for (const auto& [name, value] : kFenceSettings) {
    round.order(server, {"CONFIG", "SET", std::string(name), std::string(value)}, outcome);
  }
  round.order(server, {"CONFIG", "REWRITE"}, saved);
  round.read_setting(server, std::string(kFenceSetting), [&outcome, address = server.address](const auto& value) {
    if (outcome && (!value || *value != kUnreachableCount)) outcome = error("{} did not keep it", to_string(address));
  });
}

void read_fence(Round& round, const Server& server, bool& stands) {
  round.read_setting(server, std::string(kFenceSetting),
                     [&stands](const auto& value) { stands = value && *value == kUnreachableCount; });
}

void lift_fences(const Services& services, const topology::Group& group, const topology::OutsideSource& source,
                 std::function<void(topology::NoteSource)> done) {
  std::make_shared<Lifting>(services, group, source, std::move(done))->look();
}

bool refuses_writes(const Fence& fence) {
  return fence.kind != Fence::Kind::kSentinel && !fence.missed && !fence.unsaved;
}

std::optional<net::Address> find_fenced_primary(const topology::Topology& topology, const Follower& follower) {
  const std::vector<const topology::Group*> groups = follower.following_in(topology);
  std::set<net::Address> primaries;
  for (const topology::Group* group : groups) primaries.insert(group->source->address);
  for (const topology::Group* group : groups) {
    for (const Fence& fence : group->source->fences) {
      if (refuses_writes(fence) && primaries.contains(fence.address)) return fence.address;
    }
  }
  return std::nullopt;
}

void quieten(Round& round, const Server& sentinel, const std::string& name, Status& outcome) {
  round.order(sentinel, {"SENTINEL", "SET", name, "quorum", std::string(kUnreachableCount)}, outcome);
  round.ask(sentinel, {"SENTINEL", "RESET", name});
}

void raise_missed_fences(const Services& services, const topology::OutsideSource& source, std::function<void()> done) {
  struct Straggler {
    Fence fence;
    bool is_open = false;
    Status ignored;
  };
  const auto stragglers = std::make_shared<std::list<Straggler>>();
  Round round(services);
  for (const Fence& fence : source.fences) {
    if (!fence.missed) continue;
    bool& is_open = stragglers->emplace_back(Straggler{fence}).is_open;
    if (fence.kind == Fence::Kind::kServer) {
      round.read_setting({fence.address, source.login}, std::string(kFenceSetting),
                         [&is_open](const auto& value) { is_open = value && *value != kUnreachableCount; });
    } else {
      round.ask(sentinel_of(source, fence.address), {"SENTINEL", "MASTER", source.sentinels->name},
                [&is_open](const Reply& reply) { is_open = reply && field_in(*reply, "quorum") != kUnreachableCount; });
    }
  }
  round.finish([&services, source, stragglers, done = std::move(done)] {
    Round second(services);
    for (Straggler& each : *stragglers) {
      if (!each.is_open) continue;
      each.fence.kind == Fence::Kind::kServer
          ? raise_fence(second, {each.fence.address, source.login}, each.ignored, each.ignored)
          : quieten(second, sentinel_of(source, each.fence.address), source.sentinels->name, each.ignored);
    }
    second.finish([stragglers, done] { done(); });
  });
}

Words hold_order(const topology::Topology& topology, const topology::Group& standby, const std::string& token) {
  const topology::Login& login = standby.source->login;
  Words words{"REDOUBT",
              "STANDBY",
              "HOLD",
              token,
              login.user,
              login.password,
              group_id(topology.fleet, standby).text,
              to_string(standby.primary_node().client_address())};
  for (const topology::Node& node : standby.nodes) {
    if (node.id != standby.primary.node) words.push_back(to_string(node.client_address()));
  }
  return words;
}

}  // namespace redoubt::clusterd::sources
