#include "server/fleet/cluster/seal.h"

#include <algorithm>

#include "server/data/keyspace/databases.h"
#include "server/engine/dispatcher.h"
#include "server/fleet/membership/membership.h"

namespace redoubt::server {
namespace {

constexpr Seconds kPatience{2};

}  // namespace

Seal::Seal(Server& server) : server_(server), patience_(server.loop()) {
  enabled = false;
  server.dispatcher().add_gate(GateOrder::kSlots, *this);
}

Status Seal::apply(topology::Epoch epoch, topology::Version version) {
  const Fleet& fleet = server_.get<Membership>();
  if (!fleet.role().is_primary() || fleet.role().epoch != epoch)
    return error("ERR it is not the primary in that epoch");
  if (fleet.view()->version > version) return error("ERR the topology has changed since");
  if (server_.databases().total_keys() > 0) return error("ERR it holds data");
  enabled = true;
  version_ = std::max(version_, version);
  petition_.reset();
  patience_.after(kPatience, [this] { outdate(); });
  return {};
}

void Seal::on_view(const topology::NodeView& view) {
  if (!enabled) return;
  if (view.version <= version_) return petition_ ? outdate() : void();
  enabled = false;
  patience_.cancel();
  petition_.reset();
  server_.dispatcher().reconsider();
}

Verdict Seal::admit(const Request& request) { return request.may_write() ? Verdict::postpone() : Verdict::admit(); }

// The cluster daemon has died or given up. Dropping nobody raises the revision, and so brings a newer view.
void Seal::outdate() {
  Fleet& fleet = server_.get<Membership>();
  const std::optional<topology::Group>& group = fleet.view()->group;
  if (group) petition_.emplace(server_.loop(), fleet, topology::DropInSync{group->name, group->epoch, group->revision});
}

}  // namespace redoubt::server
