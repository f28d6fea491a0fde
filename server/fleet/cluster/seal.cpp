#include "server/fleet/cluster/seal.h"

#include <algorithm>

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
  if (!membership_.role().is_primary() || membership_.role().epoch != epoch)
    return error("ERR it is not the primary in that epoch");
  if (membership_.view()->version > version) return error("ERR the topology has changed since");
  if (databases_.total_keys() > 0) return error("ERR it holds data");
  enabled = true;
  version_ = std::max(version_, version);
  proposal_.reset();
  patience_.after(kPatience, [this] { outdate(); });
  return {};
}

void Seal::on_view(const topology::NodeView& view) {
  if (!enabled) return;
  if (view.version <= version_) return proposal_ ? outdate() : void();
  enabled = false;
  patience_.cancel();
  proposal_.reset();
  dispatcher_.reconsider();
}

Verdict Seal::admit(const Request& request) { return request.may_write() ? Verdict::postpone() : Verdict::admit(); }

// The cluster daemon has died or given up. Dropping nobody raises the revision, and so brings a newer view.
void Seal::outdate() {
  const std::optional<topology::Group>& group = membership_.view()->group;
  if (group) proposal_ = membership_.keep_proposing(topology::DropInSync{group->name, group->epoch, group->revision});
}

}  // namespace redoubt::server
