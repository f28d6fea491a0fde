#include "server/fleet/membership/adoption_hold.h"

#include <algorithm>
#include <utility>

#include "common/base/log.h"
#include "server/durability/persistence/persistence.h"
#include "server/engine/call.h"
#include "server/engine/client.h"
#include "server/engine/dispatcher.h"
#include "server/engine/registry.h"

namespace redoubt::server {
namespace {

constexpr Seconds kPatience{5};

Status adoption(Call& call) {
  if (call.client.connected()) return error("ERR only the cluster daemon adopts a node");
  AdoptionHold& hold = call.owner<AdoptionHold>();
  if (call.args.accept("hold", 1)) {
    TRY(hold.hold(static_cast<topology::Version>(TRY(call.args.count()))));
    TRY(hold.prepare_to_join());
  } else if (call.args.accept("release")) {
    hold.release();
  } else if (call.args.accept("waive")) {
    hold.waive();
    TRY(hold.prepare_to_join());
  } else if (call.args.accept("discard", 2)) {
    const topology::RunId run{std::string(call.args.next())};
    TRY(hold.discard(run, {std::string(call.args.next())}));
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
     .syntax = "CHECK | HOLD version | RELEASE | WAIVE | DISCARD run home",
     .summary = "Keeps an empty node empty while it joins a group, or empties a spare. Returns 1 if it holds data."},
};

}  // namespace

AdoptionHold::AdoptionHold(Registry& registry, net::Scheduler& scheduler, Dispatcher& dispatcher,
                           const Persistence& persistence)
    : dispatcher_(dispatcher), persistence_(persistence), patience_(scheduler) {
  enabled = false;
  registry.commands.add("server", kAdoptionHoldCommands, this);
  dispatcher.add_gate(GateOrder::kPause, *this);
  registry.info.add("Replication", [this](InfoWriter& info) {
    if (refusing_) info.field("refuses_to_join", true);
  });
}

bool AdoptionHold::holds_data() const { return persistence_.holds_data(); }

Status AdoptionHold::hold(topology::Version version) {
  if (persistence_.loading()) return error("ERR it is still loading its data");
  if (holds_data()) return {};
  enabled = true;
  empty_after_ = std::max(version, empty_after_.value_or(version));
  patience_.after(kPatience, [this] { release(); });
  return {};
}

void AdoptionHold::release() {
  enabled = false;
  patience_.cancel();
  dispatcher_.reconsider();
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

void AdoptionHold::on_joined(const topology::NodeView& view) {
  if (!empty_after_ || view.version <= *empty_after_) return;
  waive();
  release();
}

Verdict AdoptionHold::admit(const Request& request) {
  return request.may_write() ? Verdict::postpone() : Verdict::admit();
}

}  // namespace redoubt::server
