#include "clusterd/sources/source_map.h"

#include <algorithm>
#include <functional>
#include <map>

#include "clusterd/sources/server_info.h"
#include "common/base/split.h"
#include "common/base/text.h"
#include "common/topology/handoffs.h"

namespace redoubt::clusterd::sources {
namespace {

using topology::Group;

constexpr std::size_t kFirstSlotField = 8;

// "10.0.0.1:7000@17000,name". A server that has met no other does not know its own host.
std::optional<net::Address> node_address(std::string_view field, const net::Address& asked) {
  field = field.substr(0, field.find_first_of("@,"));
  const std::size_t colon = field.rfind(':');
  if (colon == std::string_view::npos) return std::nullopt;
  return net::address_from(colon == 0 ? std::string_view(asked.host) : field.substr(0, colon), field.substr(colon + 1));
}

Status read_slots(std::span<const std::string_view> fields, OutsideShard& shard) {
  for (const std::string_view field : fields) {
    if (field.starts_with('[')) {
      shard.slots_move = true;
    } else {
      shard.slots = std::move(shard.slots) | TRY(SlotSet::parse(field));
    }
  }
  return {};
}

std::size_t first_slot_of(const OutsideShard& shard) {
  return shard.slots.empty() ? kSlotCount : index_of(shard.slots.ranges().front().first);
}

class Matching {
 public:
  Matching(const topology::Topology& topology, const Follower& follower, const SourceMap& map)
      : topology_(topology), map_(map), free_groups_(follower.groups_in(topology)) {}

  // Gives each shard that has slots, or each that has none, the free group with the highest score above zero.
  void match(bool has_slots, const std::function<std::size_t(const OutsideShard&, const Group&)>& score) {
    for (const OutsideShard& shard : map_.shards) {
      if (shard.slots.empty() == has_slots || matched_.contains(&shard)) continue;
      const auto score_of = [&](const Group* group) { return score(shard, *group); };
      const auto best = std::ranges::max_element(free_groups_, {}, score_of);
      if (best == free_groups_.end() || score_of(*best) == 0) continue;
      matched_[&shard] = *best;
      free_groups_.erase(best);
    }
  }

  SlotSet slots_of(const Group& group) const { return topology::slots_of(group, cluster_of(topology_, group)); }

  Assignment result() const {
    Assignment assignment;
    for (const OutsideShard& shard : map_.shards) {
      if (const auto found = matched_.find(&shard); found != matched_.end()) {
        assignment.shards.push_back({found->second->name, shard.primary, shard.replicas, shard.slots});
      } else if (!shard.slots.empty()) {
        assignment.unfollowed.push_back(shard.primary);
      }
    }
    return assignment;
  }

 private:
  const topology::Topology& topology_;
  const SourceMap& map_;
  std::vector<const Group*> free_groups_;
  std::map<const OutsideShard*, const Group*> matched_;
};

}  // namespace

Follower Follower::of(const Group& group) { return {group.cluster.empty() ? group.name : "", group.cluster}; }

std::vector<const Group*> Follower::groups_in(const topology::Topology& topology) const {
  std::vector<const Group*> groups;
  const auto names = topology::groups_named(topology, group, cluster);
  for (const std::string& name : names ? *names : std::vector<std::string>())
    groups.push_back(topology.groups.find(name));
  return groups;
}

std::vector<const Group*> Follower::following_in(const topology::Topology& topology) const {
  std::vector<const Group*> groups = groups_in(topology);
  std::erase_if(groups, [](const Group* each) { return !each->source; });
  return groups;
}

const OutsideShard* SourceMap::find(const net::Address& primary) const {
  const auto found = std::ranges::find(shards, primary, &OutsideShard::primary);
  return found == shards.end() ? nullptr : &*found;
}

Result<SourceMap> parse_cluster_nodes(std::string_view text, const net::Address& asked) {
  SourceMap map;
  std::map<std::string_view, OutsideShard> shards;
  std::multimap<std::string_view, net::Address> replicas;
  SlotSet owned;
  for (const std::string_view line : split(text, '\n')) {
    if (trim(line).empty()) continue;
    const std::vector<std::string_view> fields = split(trim(line), ' ');
    if (fields.size() < kFirstSlotField) return error("its list of nodes cannot be read");
    const std::vector<std::string_view> flags = split(fields[2], ',');
    const auto has = [&](std::string_view flag) { return std::ranges::count(flags, flag) > 0; };
    const std::optional<net::Address> address = node_address(fields[1], asked);
    if (!address || has("noaddr") || has("handshake")) continue;
    if (has("slave")) replicas.emplace(fields[3], *address);
    if (!has("master")) continue;
    OutsideShard shard{*address};
    TRY(read_slots(std::span(fields).subspan(kFirstSlotField), shard));
    if (owned.intersects(shard.slots) || shards.contains(fields[0])) return error("it names two owners of a slot");
    if (shard.slots.empty() && has("fail")) continue;
    owned = std::move(owned) | shard.slots;
    const std::int64_t epoch = std::clamp<std::int64_t>(parse_integer(fields[6]).value_or(0), 0, INT32_MAX);
    if (!shard.slots.empty()) map.epochs = {std::max(map.epochs.first, epoch), map.epochs.second + epoch};
    shards.emplace(fields[0], std::move(shard));
  }
  if (owned != SlotSet::all()) return error("{} of its slots have no owner", kSlotCount - owned.size());
  std::multimap<std::size_t, OutsideShard> in_order;
  for (auto& [id, shard] : shards) {
    for (auto [each, end] = replicas.equal_range(id); each != end; ++each) shard.replicas.push_back(each->second);
    std::ranges::sort(shard.replicas);
    const std::size_t first = first_slot_of(shard);
    in_order.emplace(first, std::move(shard));
  }
  for (auto& [first, shard] : in_order) map.shards.push_back(std::move(shard));
  return map;
}

Assignment assign_shards(const topology::Topology& topology, const Follower& follower, const SourceMap& map) {
  Matching matching(topology, follower, map);
  const auto copies_it = [](const OutsideShard& shard, const Group& group) -> std::size_t {
    if (!group.source) return 0;
    if (group.source->address == shard.primary) return 2;
    return std::ranges::count(shard.replicas, group.source->address) +
                       std::ranges::count(group.source->peers, shard.primary) >
                   0
               ? 1
               : 0;
  };
  matching.match(true, copies_it);
  matching.match(true, [&](const OutsideShard& shard, const Group& group) {
    return (matching.slots_of(group) & shard.slots).size();
  });
  matching.match(true, [](const OutsideShard&, const Group& group) -> std::size_t { return group.source ? 1 : 2; });
  matching.match(false, copies_it);
  return matching.result();
}

bool is_in_force(const topology::Topology& topology, const Follower& follower, const Assignment& assignment) {
  SlotSet listed;
  for (const topology::SourceShard& shard : assignment.shards) listed = std::move(listed) | shard.slots;
  const auto agrees = [&](const topology::SourceShard& shard) {
    const Group& group = *topology.groups.find(shard.group);
    return group.source && group.source->address == shard.primary && group.source->peers == shard.peers &&
           (follower.cluster.empty() || (slots_of(group, cluster_of(topology, group)) & listed) == shard.slots);
  };
  return follower.following_in(topology).size() == assignment.shards.size() &&
         std::ranges::all_of(assignment.shards, agrees);
}

const Group* supervised_group(const topology::Topology& topology, const topology::OutsideSource& source) {
  const Group* group = source.sentinels ? topology.groups.find(source.sentinels->name) : nullptr;
  if (group == nullptr || !group->stock) return nullptr;
  const std::vector<net::Address>& named = source.sentinels->addresses;
  const auto is_named = [&](const topology::Voter& voter) {
    return std::ranges::count(named, voter.address) + std::ranges::count(named, voter.client_address()) > 0;
  };
  const bool is_ours =
      named.empty() || std::ranges::any_of(topology.voters, is_named) || group->find(source.address) != nullptr;
  return is_ours ? group : nullptr;
}

bool is_node_of(const Group& group, const std::optional<net::Address>& address) {
  return address && group.find(*address) != nullptr;
}

}  // namespace redoubt::clusterd::sources
