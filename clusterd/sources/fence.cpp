#include "clusterd/sources/fence.h"

#include <list>
#include <memory>
#include <utility>

#include "clusterd/sources/locator.h"

namespace redoubt::clusterd::sources {
namespace {

using topology::Fence;

// A lag of 0 turns the count off, and a replica may have been made writable.
constexpr std::pair<std::string_view, std::string_view> kFenceSettings[] = {
    {kFenceSetting, kUnreachableCount}, {"min-replicas-max-lag", "10"}, {"replica-read-only", "yes"}};

class Lifting : public std::enable_shared_from_this<Lifting> {
 public:
  Lifting(const Services& services, topology::OutsideSource source, std::function<void(std::vector<Fence>)> done)
      : services_(services), source_(std::move(source)), done_(std::move(done)) {}

  void look() {
    Round round(services_);
    for (std::size_t i = 0; i < source_.fences.size(); ++i) {
      const Fence& fence = source_.fences[i];
      if (fence.kind == Fence::Kind::kServer) {
        lift_server(round, fence, outcomes_[i]);
      } else {
        fence.kind == Fence::Kind::kGroup ? resume_group(round, fence, outcomes_[i]) : look_at_sentinel(round, i);
      }
    }
    round.finish([self = shared_from_this()] { self->wake_sentinels(); });
  }

 private:
  void lift_server(Round& round, const Fence& fence, Status& outcome) const {
    const Server server{fence.address, source_.login};
    if (fence.promotes) round.order(server, {"REPLICAOF", "NO", "ONE"}, outcome);
    for (const topology::NodeSetting& each : fence.replaced)
      round.order(server, {"CONFIG", "SET", each.name, each.value}, outcome);
    round.ask(server, {"CLIENT", "UNPAUSE"});
    round.ask(server, {"CONFIG", "REWRITE"});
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

  void look_at_sentinel(Round& round, std::size_t i) {
    if (!source_.sentinels) return;
    round.ask(sentinel_of(source_, source_.fences[i].address), {"SENTINEL", "MASTER", source_.sentinels->name},
              [this, i](const Reply& reply) {
                if (!reply && !reply.error().message.starts_with("ERR No such")) outcomes_[i] = reply.error();
                if (reply && field_in(*reply, "quorum") == kUnreachableCount) quietened_.push_back(i);
              });
  }

  // They have long thought the primary down, and would fail it over unless they forget that first.
  void wake_sentinels() {
    Round round(services_);
    for (const std::size_t i : quietened_) {
      const Server sentinel = sentinel_of(source_, source_.fences[i].address);
      round.order(sentinel, {"SENTINEL", "RESET", source_.sentinels->name}, outcomes_[i]);
      for (const topology::NodeSetting& each : source_.fences[i].replaced) {
        round.order(sentinel, {"SENTINEL", "SET", source_.sentinels->name, each.name, each.value}, outcomes_[i]);
      }
    }
    round.finish([self = shared_from_this()] { self->report(); });
  }

  void report() const {
    std::vector<Fence> lifted;
    for (std::size_t i = 0; i < outcomes_.size(); ++i) {
      if (outcomes_[i] || source_.fences[i].missed) lifted.push_back(source_.fences[i]);
    }
    done_(std::move(lifted));
  }

  const Services& services_;
  const topology::OutsideSource source_;
  const std::function<void(std::vector<Fence>)> done_;
  std::vector<Status> outcomes_ = std::vector<Status>(source_.fences.size());
  std::vector<std::size_t> quietened_;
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

void lift_fences(const Services& services, const topology::OutsideSource& source,
                 std::function<void(std::vector<Fence>)> done) {
  std::make_shared<Lifting>(services, source, std::move(done))->look();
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
