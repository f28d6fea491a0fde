#include "server/fleet/cluster/seal.h"

#include "server/data/keyspace/databases.h"
#include "server/engine/dispatcher.h"
#include "server/fleet/membership/membership.h"

namespace redoubt::server {
namespace {

constexpr Seconds kPatience{2};

}  // namespace

Seal::Seal(net::Scheduler& scheduler, const Databases& databases, Dispatcher& dispatcher, Membership& membership)
    : databases_(databases), dispatcher_(dispatcher), membership_(membership), patience_(scheduler) {
  enabled = false;
  dispatcher.add_gate(GateOrder::kSlots, *this);
  membership.on_view([this](const topology::NodeView& view) { on_view(view); });
}

Status Seal::apply(topology::Epoch epoch, topology::Version version) {
  TRY(state_.seal(epoch, version, membership_.role(), membership_.view(), databases_.total_keys() > 0));
  enabled = true;
  proposal_.reset();
  patience_.after(kPatience, [this] {
    state_.on_timeout();
    propose_if_overdue();
  });
  return {};
}

void Seal::on_view(const topology::NodeView& view) {
  if (!enabled) return;
  state_.on_view(view);
  propose_if_overdue();
  if (state_.holds_writes()) return;
  enabled = false;
  patience_.cancel();
  dispatcher_.reconsider();
}

Verdict Seal::admit(const Request& request) { return request.may_write() ? Verdict::postpone() : Verdict::admit(); }

void Seal::propose_if_overdue() {
  const std::optional<topology::DropInSync> request = state_.request(*membership_.view());
  proposal_ = request ? membership_.keep_proposing(*request) : nullptr;
}

}  // namespace redoubt::server
