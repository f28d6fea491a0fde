#include "server/fleet/membership/adoption_hold.h"

#include <algorithm>
#include <utility>

#include "common/base/log.h"
#include "server/durability/persistence/persistence.h"
#include "server/engine/call.h"
#include "server/engine/client.h"
#include "server/engine/dispatcher.h"
#include "server/engine/info.h"
#include "server/fleet/membership/membership.h"
#include "server/fleet/users/shared_users.h"

namespace redoubt::server {
namespace {

constexpr Seconds kPatience{5};

Status adoption(Call& call) {
  if (call.client.connected()) return error("ERR only the cluster daemon adopts a node");
  AdoptionHold& hold = call.server.get<AdoptionHold>();
  if (call.args.accept("hold", 1)) {
    TRY(hold.hold(static_cast<topology::Version>(TRY(call.args.count()))));
    TRY(call.server.get<SharedUsers>().become_newcomer());
  } else if (call.args.accept("release")) {
    hold.release();
  } else if (call.args.accept("waive")) {
    hold.waive();
    TRY(call.server.get<SharedUsers>().become_newcomer());
  } else if (!call.args.accept("check")) {
    return syntax_error();
  }
  call.reply.integer(hold.holds_data() ? 1 : 0);
  return {};
}

constexpr Command kAdoptionHoldCommands[] = {
    {.name = "redoubt|adoption",
     .arity = at_least(3),
     .flags = Flag::kAdmin | Flag::kHidden | Flag::kNoScript | Flag::kLoading | Flag::kStale | Flag::kSkipMonitor |
              Flag::kSkipSlowlog,
     .handler = adoption,
     .syntax = "CHECK | HOLD version | RELEASE | WAIVE",
     .summary = "Keeps an empty node empty while it joins a group. Returns 1 if it holds data."},
};

}  // namespace

AdoptionHold::AdoptionHold(Server& server) : server_(server), patience_(server.loop()) {
  enabled = false;
  server.add_commands("server", kAdoptionHoldCommands);
  server.dispatcher().add_gate(GateOrder::kPause, *this);
  server.info().add("Replication", [this](InfoWriter& info) {
    if (refusing_) info.field("refuses_to_join", true);
  });
}

void AdoptionHold::start() {
  Fleet& fleet = server_.get<Membership>();
  fleet.on_view([this, &fleet](const topology::NodeView& view) {
    if (!empty_after_ || view.version <= *empty_after_ || !view.group) return;
    const topology::Node* listed = view.group->find(fleet.self().node);
    if (listed == nullptr || listed->run != fleet.self().run) return;
    waive();
    release();
  });
}

bool AdoptionHold::holds_data() const { return server_.get<Persistence>().holds_data(); }

Status AdoptionHold::hold(topology::Version version) {
  if (server_.get<Persistence>().loading()) return error("ERR it is still loading its data");
  if (holds_data()) return {};
  enabled = true;
  empty_after_ = std::max(version, empty_after_.value_or(version));
  patience_.after(kPatience, [this] { release(); });
  return {};
}

void AdoptionHold::release() {
  enabled = false;
  patience_.cancel();
  server_.dispatcher().reconsider();
}

void AdoptionHold::waive() {
  empty_after_.reset();
  refusing_ = false;
}

bool AdoptionHold::permits(const topology::NodeView& view) {
  if (!empty_after_ || view.version <= *empty_after_) return true;
  const bool refused = std::exchange(refusing_, holds_data());
  if (refusing_ && !refused) {
    log::error("not joining group {}: this node was given data after it was found empty", view.group->name);
  }
  return !refusing_;
}

Verdict AdoptionHold::admit(const Request& request) {
  return request.may_write() ? Verdict::postpone() : Verdict::admit();
}

}  // namespace redoubt::server
