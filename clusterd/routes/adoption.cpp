#include "clusterd/routes/adoption.h"

#include <memory>
#include <utility>

#include "clusterd/api/changes.h"
#include "clusterd/fleet/gather.h"
#include "clusterd/monitoring/settings_preview.h"
#include "clusterd/routes/relocation.h"

namespace redoubt::clusterd {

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

Outcome check(const Context& context, const Newcomer& newcomer, const Probe& status, bool force) {
  const std::string address = net::to_string(newcomer.address);
  if (!status) return unreachable(newcomer, status.error());
  if (const topology::Group* group = context.fleet.topology().group_of(status->node)) {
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
  Adopter(const Context& context, CallPtr call, Adoption adoption)
      : context_(context), call_(std::move(call)), adoption_(std::move(adoption)), effects_{adoption_.effect} {}

  void begin() {
    gather<Probe>(
        newcomers().size(),
        [&](std::size_t i, const NodeLinks::OnStatus& done) { probe(context_.links, newcomers()[i].address, done); },
        [self = shared_from_this()](const auto& statuses) { self->call_->settle(self->identify(statuses)); });
  }

 private:
  const std::vector<Newcomer>& newcomers() const { return adoption_.newcomers; }
  bool is_forced() const { return call_->boolean("force").value_or(false); }
  bool must_be_empty(const Newcomer& newcomer) const { return newcomer.loses_data && !is_forced(); }

  // The member of the group to be joined that has answered from a new address, if that is who the newcomer is.
  const topology::Node* moved_member(const Newcomer& newcomer, const Probe& status) const {
    const topology::Group* group = context_.fleet.topology().groups.find(adoption_.group);
    const topology::Node* member = group != nullptr && status ? group->find(status->node) : nullptr;
    return member != nullptr && member->address != newcomer.address ? member : nullptr;
  }

  Outcome identify(const std::vector<Probe>& statuses) {
    std::vector<topology::Node> nodes;
    std::vector<net::Address> asked;
    for (std::size_t i = 0; i < newcomers().size(); ++i) {
      const Newcomer& newcomer = newcomers()[i];
      const Outcome is_free = check(context_, newcomer, statuses[i], is_forced());
      if (const topology::Node* member = moved_member(newcomer, statuses[i])) {
        relocate(context_, call_, adoption_.group, *member, newcomer.address, is_free.error(), adoption_.then);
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
        effects_.push_back(fmt::format("{} loses the keys and functions that it holds.", address));
      nodes.push_back(
          {.id = status.node, .run = status.run, .address = newcomer.address, .announced = status.announced});
      if (context_.fleet.topology().is_upgraded()) nodes.back().site = status.site;
      asked.push_back(newcomer.address);
    }
    change_ = adoption_.change(std::move(nodes));
    TRY(check_if_match(context_.fleet, *call_));
    TRY(preview_change(context_.fleet, change_));

    net::Address primary = asked.front();
    if (!adoption_.group.empty()) {
      const topology::Group& group = *TRY(context_.group(adoption_.group));
      for (const net::Address& member : live_nodes(context_.fleet, group)) asked.push_back(member);
      adoption_.settings = settings_of(context_.fleet.topology(), group);
      primary = group.primary_node().address;
    }
    preview_settings(context_.links, asked, adoption_.settings,
                     [self = shared_from_this(), primary](const SettingsPreviews& all) {
                       self->call_->settle(self->measure(all, primary));
                     });
    return {};
  }

  // The newcomers' previews come first, and then the members'.
  Outcome measure(const SettingsPreviews& all, const net::Address& primary) {
    for (std::size_t i = 0; i < newcomers().size(); ++i) {
      if (!all[i]) return unreachable(newcomers()[i], all[i].error());
    }
    const bool is_new = adoption_.group.empty();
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
      if (!harmless) effects_.push_back(harmless.error().message + ".");
    }
    call_->dry_run() ? call_->reply_effects(effects_) : hold();
    return {};
  }

  // Each node checks once more that it is empty, and keeps itself so until it has joined.
  void hold() {
    const std::string version = std::to_string(number(context_.fleet.topology().version));
    const auto ask = [&](std::size_t i, NodeLinks::OnReply answered) {
      std::vector<std::string> command{"REDOUBT", "ADOPTION", "WAIVE"};
      if (must_be_empty(newcomers()[i])) command = {"REDOUBT", "ADOPTION", "HOLD", version};
      context_.links.send(newcomers()[i].address, std::move(command), std::move(answered));
    };
    gather<Reply>(newcomers().size(), ask, [self = shared_from_this()](const std::vector<Reply>& replies) {
      if (const Outcome held = self->check_held(replies); !held) return self->give_up(held.error());
      propose_change(self->context_.fleet, self->call_, self->change_, self->adoption_.then);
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
      context_.links.send(newcomer.address, {"REDOUBT", "ADOPTION", "RELEASE"}, [](const Reply&) {});
    }
    call_->fail(problem);
  }

  const Context& context_;
  CallPtr call_;
  Adoption adoption_;
  std::vector<std::string> effects_;
  topology::Change change_;
};

}  // namespace

void adopt(const Context& context, const CallPtr& call, Adoption adoption) {
  std::make_shared<Adopter>(context, call, std::move(adoption))->begin();
}

}  // namespace redoubt::clusterd
