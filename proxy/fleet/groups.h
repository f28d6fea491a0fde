// The groups that the proxy serves: a link to each, who owns each slot, and what their nodes have said of themselves.
#pragma once

#include <list>
#include <memory>
#include <vector>

#include "common/base/signal.h"
#include "proxy/commands/catalog.h"
#include "proxy/fleet/group_link.h"

namespace redoubt::proxy {

class Groups {
 public:
  struct Group {
    std::shared_ptr<GroupLink> primary;
    std::shared_ptr<GroupLink> replica;  // To read from, or null.

    const SlotSet& slots() const { return primary->route().slots; }
  };

  // With a zone, it links to a replica there of each group whose primary is elsewhere.
  Groups(net::EventLoop& loop, const tls::Context* tls, std::string label, std::string replica_zone);
  void follow(const tunnel::Routes& routes);

  // It has routes, and a node has described its commands. The rest may be asked only then.
  bool is_ready() const { return catalog_ != nullptr; }
  std::string trouble() const;  // Why it is not.
  std::string no_routes_cause = "no sentinel has answered yet";

  const Catalog& catalog() const { return *catalog_; }
  bool needs_login() const { return needs_login_; }
  bool is_spread() const { return is_spread_; }
  const std::vector<Group>& all() const { return groups_; }
  const Group& owner(Slot slot) const { return groups_[owners_[index_of(slot)]]; }
  const Group& home() const;  // For requests without keys. Proxies that reach the same groups choose the same one.

  std::uint64_t map_serial() const { return map_serial_; }  // Rises when a slot has another owner.
  Signal<> changed;                                         // The routes, or a link.

 private:
  void take_welcome(tunnel::Welcome welcome);
  std::shared_ptr<GroupLink> replica_for(const tunnel::GroupRoute& route, std::shared_ptr<GroupLink> present);

  const GroupLink::Services services_;
  const std::string replica_zone_;
  std::vector<Group> groups_;
  std::vector<std::uint16_t> owners_;
  std::list<Catalog> catalogs_;  // One for each release met, since requests point into them.
  const Catalog* catalog_ = nullptr;
  std::uint64_t last_serial_ = 0;
  std::uint64_t map_serial_ = 0;
  std::string routes_id_;
  bool is_spread_ = false;
  bool needs_login_ = true;
};

}  // namespace redoubt::proxy
