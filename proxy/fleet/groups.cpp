#include "proxy/fleet/groups.h"

#include <algorithm>
#include <map>

namespace redoubt::proxy {

Groups::Groups(net::EventLoop& loop, const tls::Context* tls, std::string label, std::string replica_zone)
    : services_{.loop = loop,
                .tls = tls,
                .label = std::move(label),
                .on_welcome = std::bind_front(&Groups::take_welcome, this),
                .on_needs_login = [this](bool needed) { needs_login_ = needed; },
                .on_change = [this] { changed(); }},
      replica_zone_(std::move(replica_zone)),
      owners_(kSlotCount) {}

void Groups::follow(const tunnel::Routes& routes) {
  bool is_same_map =
      std::exchange(is_spread_, routes.spread) == routes.spread && groups_.size() == routes.groups.size();
  const std::size_t count_before = groups_.size();
  std::map<std::string, Group> before;
  for (Group& group : std::exchange(groups_, {})) {
    const std::string id = group.primary->route().id;
    before.emplace(id, std::move(group));
  }
  for (const tunnel::GroupRoute& route : routes.groups) {
    auto known = before.extract(route.id);
    Group& group = groups_.emplace_back(known ? std::move(known.mapped()) : Group{});
    is_same_map &= known && group.slots() == route.slots;
    if (known) {
      group.primary->follow(route);
    } else {
      group.primary = std::make_shared<GroupLink>(services_, ++last_serial_, route);
    }
    group.replica = replica_for(route, std::move(group.replica));
    for (const SlotRange& range : route.slots.ranges()) {
      std::fill_n(&owners_[index_of(range.first)], range.size(), static_cast<std::uint16_t>(groups_.size() - 1));
    }
  }
  const bool is_another = std::exchange(routes_id_, routes.id) != routes.id && before.size() == count_before;
  for (const auto& [id, gone] : before) {
    gone.primary->is_retired = true;
    gone.primary->is_deleted = is_another;
    if (gone.replica) gone.replica->is_retired = true;
  }
  if (!is_same_map) ++map_serial_;
  changed();
}

std::shared_ptr<GroupLink> Groups::replica_for(const tunnel::GroupRoute& route, std::shared_ptr<GroupLink> present) {
  const auto suits = [&](const tunnel::ReplicaRoute& replica) {
    return !replica_zone_.empty() && route.primary_zone != replica_zone_ && replica.zone == replica_zone_ &&
           replica.readable;
  };
  if (present && std::ranges::any_of(route.replicas, [&](const tunnel::ReplicaRoute& replica) {
        return suits(replica) && replica.address == present->replica();
      })) {
    present->follow(route);
    return present;
  }
  if (present) present->is_retired = true;
  const auto chosen = std::ranges::find_if(route.replicas, suits);
  if (chosen == route.replicas.end()) return nullptr;
  return std::make_shared<GroupLink>(services_, ++last_serial_, route, chosen->address);
}

void Groups::take_welcome(tunnel::Welcome welcome) {
  needs_login_ = welcome.needs_login;
  const auto known = std::ranges::find(catalogs_, welcome.commands, &Catalog::facts);
  catalog_ = known != catalogs_.end() ? &*known : &catalogs_.emplace_back(std::move(welcome.commands));
}

std::string Groups::trouble() const {
  if (groups_.empty()) return no_routes_cause;
  const GroupLink& link = *home().primary;
  return fmt::format("group {} has no primary that the proxy reaches ({})", link.route().name, link.trouble());
}

const Groups::Group& Groups::home() const {
  const auto serving = std::ranges::find_if(
      groups_, [](const Group& group) { return !group.slots().empty() && group.primary->is_up(); });
  return serving != groups_.end() ? *serving : owner(Slot{0});
}

}  // namespace redoubt::proxy
