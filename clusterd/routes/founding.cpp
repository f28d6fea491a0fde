#include "clusterd/routes/founding.h"

#include <algorithm>
#include <memory>

#include "clusterd/access/secrets.h"
#include "clusterd/api/changes.h"
#include "clusterd/fleet/gather.h"
#include "clusterd/monitoring/settings_preview.h"
#include "clusterd/placement/intake.h"
#include "clusterd/placement/mender.h"
#include "clusterd/placement/new_groups.h"
#include "clusterd/placement/user_check.h"
#include "clusterd/routes/settings_update.h"

namespace redoubt::clusterd {
namespace {

constexpr Seconds kTimeToSync{10};
constexpr Seconds kTimeToServe{20};

bool serves(const GroupReport& report) {
  return report.primary().state == NodeState::kUp &&
         (!report.group.is_sync() || report.group.source || report.in_sync_count() >= report.group.min_in_sync());
}

bool has_settled(const GroupReport& report) {
  return report.state == GroupState::kHealthy || (report.group.source && serves(report));
}

class Founder : public std::enable_shared_from_this<Founder> {
 public:
  Founder(const Context& context, CallPtr call, Founding founding)
      : context_(context), call_(std::move(call)), founding_(std::move(founding)) {}

  Outcome begin() {
    for (const std::string& name : founding_.names) {
      if (!context_.group(name)) continue;
      if (!founding_.resumes) return Problem{409, fmt::format("A group named '{}' exists.", name), "name"};
      made_.push_back(name);
    }
    std::erase_if(founding_.names, [&](const std::string& name) { return std::ranges::count(made_, name) > 0; });
    // A node spells the settings out, and only then can the plan take account of them.
    TRY(check_made(false));
    TRY(plan());
    const std::string& first = made_.empty() ? founding_.names.front() : made_.front();
    const net::Address speller =
        made_.empty() ? placed_.front().nodes.front().address
                      : report_group(context_.state(), *TRY(context_.group(first))).primary().node.address;
    read_node_settings(context_, call_, {first, ""}, {speller},
                       [self = shared_from_this()](const topology::ChangeNodeSettings& given) -> Outcome {
                         std::ranges::copy(given.set, std::back_inserter(self->founding_.model.node_settings));
                         TRY(self->check_made(true));
                         TRY(self->plan());
                         TRY(self->rehearse());
                         self->placed_.empty() ? self->go_on() : self->check_users();
                         return {};
                       });
    return {};
  }

 private:
  using Verdicts = std::vector<Result<placement::Vetted, Problem>>;

  // Empty if the group could be the work of this same request, cut off.
  std::string_view difference_of(const topology::Group& group, bool knows_settings) const {
    const topology::Topology& topology = context_.fleet.topology();
    for (const topology::Cluster& cluster : topology.clusters) {
      if (std::ranges::count(cluster.shards, group.name, &topology::Shard::group) > 0) return "is in another cluster";
    }
    if (group.stock || group.source) return "has stock servers or a source";
    if (group.nodes.size() != founding_.size) return "has another size";
    const GroupReport report = report_group(context_.state(), group);
    const control::NodeStatus* primary = report.primary().status;
    if (primary != nullptr && primary->holds_data) return "holds data";
    const bool is_alike =
        group.settings == founding_.model.settings &&
        (!knows_settings || std::ranges::is_permutation(settings_of(topology, group), founding_.model.node_settings));
    return is_alike ? "" : "has other settings";
  }

  Outcome check_made(bool knows_settings) const {
    for (const std::string& name : made_) {
      const topology::Group& group = *TRY(context_.group(name));
      const std::string_view difference = difference_of(group, knows_settings);
      if (difference.empty()) continue;
      return Problem{409,
                     fmt::format("A group named '{}' exists, and {}. Choose another name, delete that group, or make "
                                 "the cluster of groups that you name.",
                                 name, difference),
                     "name"};
    }
    return {};
  }

  void go_on() const { call_->dry_run() ? show() : founding_.then(founding_.model.node_settings); }

  Outcome plan() {
    if (founding_.names.empty()) return {};
    claim_.reset();
    placement::Layout layout = context_.mender.survey();
    Result<std::vector<placement::Placed>> placed = placement::place_groups(
        layout, {founding_.names, founding_.size, placement::demand_of(founding_.model.node_settings),
                 founding_.model.settings.primary_zone});
    if (!placed) return conflict(printable(placed.error().message));
    placed_ = placed.take();
    std::vector<topology::Party> all;
    for (const placement::Placed& group : placed_) std::ranges::copy(group.nodes, std::back_inserter(all));
    if (!call_->dry_run()) claim_ = context_.mender.claim(all);
    return {};
  }

  topology::CreateGroup creation_of(std::size_t group, std::vector<topology::Node> nodes) const {
    topology::CreateGroup change = founding_.model;
    change.name = founding_.names[group];
    change.nodes = std::move(nodes);
    return change;
  }

  Outcome rehearse() const {
    std::vector<topology::Change> changes;
    for (std::size_t i = 0; i < placed_.size(); ++i) {
      std::vector<topology::Node> nodes;
      for (const topology::Party& spare : placed_[i].nodes)
        nodes.push_back({.id = {spare.id}, .address = spare.address});
      changes.emplace_back(creation_of(i, std::move(nodes)));
    }
    if (founding_.sequel) changes.push_back(*founding_.sequel);
    return preview_changes(context_.fleet, changes);
  }

  // All of them end up with the same users.
  void check_users() {
    std::vector<placement::UserHolder> holders;
    const topology::Topology& topology = context_.fleet.topology();
    if (const topology::Cluster* cluster = topology.clusters.find(founding_.cluster)) {
      holders.push_back(placement::users_of(topology, *cluster));
    }
    for (const placement::Placed& group : placed_) {
      for (const topology::Party& spare : group.nodes) holders.push_back(placement::users_of(spare.address));
    }
    placement::compare_users(context_.links, holders, [self = shared_from_this()](const Outcome& safe) {
      safe ? self->vet() : self->call_->fail(safe.error());
    });
  }

  void vet() {
    const auto ask = [&](std::size_t i, std::function<void(Result<placement::Vetted, Problem>)> answered) {
      placement::Intake intake{.settings = founding_.model.node_settings, .is_dry_run = call_->dry_run()};
      for (const topology::Party& spare : placed_[i].nodes) intake.newcomers.push_back({spare.address, "", true});
      placement::vet_newcomers(context_.fleet, context_.links, std::move(intake), std::move(answered));
    };
    gather<Result<placement::Vetted, Problem>>(placed_.size(), ask,
                                               [self = shared_from_this()](const Verdicts& verdicts) {
                                                 for (const auto& verdict : verdicts) {
                                                   // The request named no node, so it is not at fault.
                                                   if (!verdict)
                                                     return self->call_->fail(conflict(verdict.error().detail));
                                                 }
                                                 self->call_->dry_run() ? self->show() : self->create(verdicts);
                                               });
  }

  void show() const {
    std::vector<std::string> effects;
    for (const std::string& name : made_)
      effects.push_back(fmt::format("Group {} exists and is empty, so it is used.", name));
    for (const placement::Placed& group : placed_)
      std::ranges::transform(group.reasons, std::back_inserter(effects), printable);
    std::ranges::copy(founding_.effects, std::back_inserter(effects));
    call_->reply_effects(effects);
  }

  void create(const Verdicts& vetted) {
    const auto propose = [&](std::size_t i, std::function<void(topology::Verdict)> answered) {
      context_.fleet.propose({.change = creation_of(i, vetted[i]->nodes), .actor = call_->actor().name},
                             std::move(answered));
    };
    gather<topology::Verdict>(vetted.size(), propose,
                              [self = shared_from_this()](const std::vector<topology::Verdict>& all) {
                                self->claim_.reset();
                                const auto refused = std::ranges::find_if_not(all, &topology::Verdict::ok);
                                if (refused == all.end())
                                  return self->founding_.then(self->founding_.model.node_settings);
                                self->undo(all, to_problem(refused->error()));
                              });
  }

  void undo(const std::vector<topology::Verdict>& created, const Problem& problem) {
    const auto remove = [&](std::size_t i, std::function<void(topology::Verdict)> answered) {
      if (!created[i]) return answered({});
      context_.fleet.propose({.change = topology::DeleteGroup{founding_.names[i]}, .actor = call_->actor().name},
                             std::move(answered));
    };
    gather<topology::Verdict>(created.size(), remove, [call = call_, problem](const auto&) { call->fail(problem); });
  }

  const Context& context_;
  CallPtr call_;
  Founding founding_;
  std::vector<std::string> made_;  // Taken out of founding_.names.
  std::vector<placement::Placed> placed_;
  placement::Mender::Claim claim_;
};

}  // namespace

Outcome found_groups(const Context& context, const CallPtr& call, Founding founding) {
  TRY(check_initial_settings(*call));
  return std::make_shared<Founder>(context, call, std::move(founding))->begin();
}

void await_serving(const Context& context, const std::vector<std::string>& groups, std::function<void(Outcome)> done) {
  const auto first_without = [&context, groups](bool (*condition)(const GroupReport&)) -> std::string {
    for (const std::string& name : groups) {
      const topology::Group* group = context.fleet.topology().groups.find(name);
      if (group != nullptr && !condition(report_group(context.state(), *group))) return name;
    }
    return "";
  };
  const auto answer = [first_without, done = std::move(done)](bool) {
    const std::string late = first_without(serves);
    if (late.empty()) return done({});
    done(Problem{504, fmt::format("Group {} was created, but does not serve yet. See its nodes' logs.", late)});
  };
  context.fleet.await([first_without] { return first_without(has_settled).empty(); }, kTimeToSync,
                      [&context, first_without, answer](bool) {
                        context.fleet.await([first_without] { return first_without(serves).empty(); }, kTimeToServe,
                                            answer);
                      });
}

Outcome check_initial_settings(const Call& call) {
  const json::value* settings = call.fields().if_contains("settings");
  if (settings == nullptr) return {};
  if (call.actor().role < Role::kAdmin) return Problem{403, "Node settings need the admin role.", "settings"};
  for (const auto& setting : settings->as_object()) {
    if (!names_a_secret(setting.key())) continue;
    return invalid("settings", fmt::format("{} is a secret: set it once the group exists.", printable(setting.key())));
  }
  return {};
}

}  // namespace redoubt::clusterd
