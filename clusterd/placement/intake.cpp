#include "clusterd/placement/intake.h"

#include <memory>
#include <utility>

#include "clusterd/fleet/fleet.h"
#include "clusterd/fleet/gather.h"
#include "clusterd/fleet/node_links.h"
#include "clusterd/monitoring/settings_preview.h"

namespace redoubt::clusterd::placement {
namespace {

using Probe = Result<control::NodeStatus>;
using Reply = Result<resp::Value>;

// A status is only as fresh as the node's last tick, so the node is asked about its data too.
void probe(NodeLinks& links, const net::Address& address, const NodeLinks::OnStatus& done) {
  links.probe(address, [&links, address, done](const Probe& probed) {
    if (!probed || probed->loading) return done(probed);
    links.send(address, {"REDOUBT", "ADOPTION", "CHECK"}, [status = *probed, done](const Reply& reply) mutable {
      if (!reply && reply.error().message.starts_with("ERR ")) return done(error("it must be upgraded first"));
      if (!reply) return done(reply.error());
      status.holds_data = reply->integer == 1;
      done(status);
    });
  });
}

Problem unreachable(const Newcomer& newcomer, const Error& why) {
  return invalid(newcomer.field, fmt::format("Cannot reach {}: {}.", net::to_string(newcomer.address), why.message));
}

Problem would_lose_data(const Newcomer& newcomer) {
  return {409,
          fmt::format("{} holds data, which it would lose. Empty it of keys and functions, or use force.",
                      net::to_string(newcomer.address)),
          newcomer.field};
}

Outcome check_newcomer(const Fleet& fleet, const Newcomer& newcomer, const Probe& status, bool force) {
  const std::string address = net::to_string(newcomer.address);
  if (!status) return unreachable(newcomer, status.error());
  if (const topology::Group* group = fleet.topology().group_of(status->node)) {
    if (const topology::Node& member = *group->find(status->node);
        member.run != status->run && member.address != newcomer.address) {
      return Problem{
          409,
          fmt::format("{} runs on the directory of {} in group '{}', or on a copy of it. Start it on an empty one.",
                      address, net::to_string(member.address), group->name),
          newcomer.field};
    }
    return Problem{409, fmt::format("{} is already in group '{}'.", address, group->name), newcomer.field};
  }
  if (status->loading) {
    return Problem{409, fmt::format("{} is still loading its data. Try again once it has.", address), newcomer.field};
  }
  if (newcomer.loses_data && status->holds_data && !force) return would_lose_data(newcomer);
  return {};
}

class Adopter : public std::enable_shared_from_this<Adopter> {
 public:
  using Done = std::function<void(Result<Vetted, Problem>)>;

  Adopter(const Fleet& fleet, NodeLinks& links, Intake intake, Done done)
      : fleet_(fleet), links_(links), intake_(std::move(intake)), done_(std::move(done)) {}

  void begin() {
    gather<Probe>(
        newcomers().size(),
        [&](std::size_t i, const NodeLinks::OnStatus& done) { probe(links_, newcomers()[i].address, done); },
        [self = shared_from_this()](const auto& statuses) { self->settle(self->identify(statuses)); });
  }

 private:
  const std::vector<Newcomer>& newcomers() const { return intake_.newcomers; }
  bool is_forced() const { return intake_.is_forced; }
  void settle(const Outcome& outcome) const {
    if (!outcome) done_(outcome.error());
  }
  bool must_be_empty(const Newcomer& newcomer) const { return newcomer.loses_data && !is_forced(); }

  // The member of the group to be joined that has answered from a new address, if that is who the newcomer is.
  const topology::Node* moved_member(const Newcomer& newcomer, const Probe& status) const {
    const topology::Group* group = fleet_.topology().groups.find(intake_.group);
    const topology::Node* member = group != nullptr && status ? group->find(status->node) : nullptr;
    return member != nullptr && member->address != newcomer.address ? member : nullptr;
  }

  Outcome identify(const std::vector<Probe>& statuses) {
    std::vector<topology::Node>& nodes = vetted_.nodes;
    std::vector<net::Address> asked;
    for (std::size_t i = 0; i < newcomers().size(); ++i) {
      const Newcomer& newcomer = newcomers()[i];
      const Outcome is_free = check_newcomer(fleet_, newcomer, statuses[i], is_forced());
      if (const topology::Node* member = moved_member(newcomer, statuses[i]); member && intake_.on_moved_member) {
        intake_.on_moved_member(*member, newcomer.address, is_free.error());
        return {};
      }
      if (!is_free) return is_free;
      const control::NodeStatus& status = *statuses[i];
      const std::string address = net::to_string(newcomer.address);
      for (const topology::Node& earlier : nodes) {
        if (earlier.id == status.node && earlier.run != status.run) {
          return invalid(newcomer.field,
                         fmt::format("{} runs on the directory of {}, or on a copy of it. Start it on an empty one.",
                                     address, net::to_string(earlier.address)));
        }
        if (earlier.id == status.node) return invalid(newcomer.field, fmt::format("{} is listed twice.", address));
      }
      if (newcomer.loses_data && status.holds_data)
        vetted_.effects.push_back(fmt::format("{} loses the keys and functions that it holds.", address));
      nodes.push_back(
          {.id = status.node, .run = status.run, .address = newcomer.address, .announced = status.announced});
      if (fleet_.topology().is_upgraded()) nodes.back().site = status.site;
      asked.push_back(newcomer.address);
    }
    if (intake_.check) TRY(intake_.check(nodes));

    net::Address primary = asked.front();
    if (!intake_.group.empty()) {
      const topology::Group* group = fleet_.topology().groups.find(intake_.group);
      if (group == nullptr) return not_found(fmt::format("There is no group named '{}'.", intake_.group));
      for (const net::Address& member : live_nodes(fleet_, *group)) asked.push_back(member);
      for (topology::NodeSetting& held : settings_of(fleet_.topology(), *group)) {
        if (std::ranges::count(intake_.settings, held.name, &topology::NodeSetting::name) > 0) continue;
        intake_.settings.push_back(std::move(held));
      }
      primary = group->primary_node().address;
    }
    preview_settings(links_, asked, intake_.settings,
                     [self = shared_from_this(), primary](const SettingsPreviews& all) {
                       self->settle(self->measure(all, primary));
                     });
    return {};
  }

  // The newcomers' previews come first, and then the members'.
  Outcome measure(const SettingsPreviews& all, const net::Address& primary) {
    for (std::size_t i = 0; i < newcomers().size(); ++i) {
      if (!all[i]) return unreachable(newcomers()[i], all[i].error());
    }
    const bool is_new = intake_.group.empty();
    const SettingsPreviews members(all.begin() + std::ssize(newcomers()), all.end());
    const SettingsPreview* holder = is_new ? &*all.front() : find_holder(members, primary);
    for (std::size_t i = 0; holder != nullptr && i < newcomers().size(); ++i) {
      if (const Status fits = check_holds(*all[i], *holder); !fits) {
        return Problem{409, fits.error().message + ". Change the node's settings, or the group's.",
                       newcomers()[i].field};
      }
    }
    if (is_new) {
      NodeStats data = holder->figures;
      data.replicas = std::ssize(newcomers()) - 1;
      const Status harmless = check_harmless(*holder, data);
      if (!harmless && !is_forced()) {
        return Problem{409, harmless.error().message + ". Use force to go ahead.", newcomers().front().field};
      }
      if (!harmless) vetted_.effects.push_back(harmless.error().message + ".");
    }
    intake_.is_dry_run ? done_(vetted_) : hold();
    return {};
  }

  // Each node checks once more that it is empty, and keeps itself so until it has joined.
  void hold() {
    const std::string version = std::to_string(number(fleet_.topology().version));
    const auto ask = [&](std::size_t i, NodeLinks::OnReply answered) {
      std::vector<std::string> command{"REDOUBT", "ADOPTION", "WAIVE"};
      if (must_be_empty(newcomers()[i])) command = {"REDOUBT", "ADOPTION", "HOLD", version};
      links_.send(newcomers()[i].address, std::move(command), std::move(answered));
    };
    gather<Reply>(newcomers().size(), ask, [self = shared_from_this()](const std::vector<Reply>& replies) {
      if (const Outcome held = self->check_held(replies); !held) return self->give_up(held.error());
      self->done_(self->vetted_);
    });
  }

  Outcome check_held(const std::vector<Reply>& replies) const {
    for (std::size_t i = 0; i < replies.size(); ++i) {
      if (!replies[i]) return unreachable(newcomers()[i], replies[i].error());
      if (must_be_empty(newcomers()[i]) && replies[i]->integer == 1) return would_lose_data(newcomers()[i]);
    }
    return {};
  }

  void give_up(const Problem& problem) {
    for (const Newcomer& newcomer : newcomers()) {
      links_.send(newcomer.address, {"REDOUBT", "ADOPTION", "RELEASE"}, [](const Reply&) {});
    }
    done_(problem);
  }

  const Fleet& fleet_;
  NodeLinks& links_;
  Intake intake_;
  Done done_;
  Vetted vetted_;
};

}  // namespace

void vet_newcomers(const Fleet& fleet, NodeLinks& links, Intake intake,
                   std::function<void(Result<Vetted, Problem>)> done) {
  std::make_shared<Adopter>(fleet, links, std::move(intake), std::move(done))->begin();
}

}  // namespace redoubt::clusterd::placement
