#include "sentinel/views/map_log.h"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include "common/base/random.h"
#include "common/control/messages.h"
#include "common/topology/handoffs.h"

namespace redoubt::sentinel {
namespace {

using namespace topology;

Group shard_group(std::size_t number) {
  Group group{.name = fmt::format("g{}", number), .epoch = Epoch{1}, .cluster = "c"};
  for (const char* host : {"a", "b", "c"})
    group.nodes.push_back(
        {{fmt::format("{}{}", host, number)}, {"run"}, {host, static_cast<std::uint16_t>(number + 1)}});
  group.in_sync = {group.primary = group.nodes[0].member()};
  return group;
}

Topology cluster_of_size(std::size_t shards) {
  Topology fleet{.fleet = {"fleet"}, .version = Version{1}};
  Cluster cluster{.name = "c"};
  for (std::size_t i = 0; i < shards; ++i) {
    fleet.groups.put(shard_group(i));
    fleet.groups.edit(shard_group(i).name)->changed = fleet.version;
    cluster.shards.push_back({shard_group(i).name, SlotSet::range(i * 16, i * 16 + 15)});
  }
  fleet.clusters.put(cluster);
  return fleet;
}

Topology edited(const Topology& before, const std::function<void(Topology&)>& edit) {
  Topology after = before;
  after.version = successor(after.version);
  edit(after);
  stamp_changes(before, after);
  return after;
}

void fail_over(Group& group) {
  group.epoch = successor(group.epoch);
  group.in_sync = {group.primary = group.nodes[number(group.epoch) % 3].member()};
}

// Many of these undo each other, which is what a sentinel that skips versions cannot see.
void change_at_random(Topology& fleet, Random& random) {
  Cluster& cluster = *fleet.clusters.edit("c");
  const std::size_t place = random.below(cluster.shards.size());
  Shard& other = cluster.shards[random.below(cluster.shards.size())];
  Group& group = *fleet.groups.edit(cluster.shards[place].group);
  Node& node = group.nodes[random.below(3)];
  const std::uint64_t choice = random.below(9);
  if (choice == 0) fail_over(group);
  if (choice == 1 && node.id != group.primary.node && std::erase(group.in_sync, node.member()) == 0)
    group.in_sync.push_back(node.member());
  if (choice == 2) node.run = {fmt::format("run{}", number(fleet.version))};
  if (choice == 3) node.maintenance = !node.maintenance;
  if (choice == 4) ++group.settings.parallel_syncs;
  if (choice == 5) {
    std::swap(cluster.shards[place].slots, other.slots);
    ++cluster.epoch;
  }
  if (choice == 6 && std::exchange(fleet.moves, {}).empty()) {
    fleet.moves.push_back({.id = IntentId{number(fleet.version)}, .source = group.name, .target = other.group});
  }
  if (choice == 7) {
    fleet.groups.put(shard_group(100 + number(fleet.version)));
    cluster.shards.push_back({shard_group(100 + number(fleet.version)).name});
  }
  if (choice == 8 && cluster.shards.size() > 2) {
    group.former_cluster = std::exchange(group.cluster, "");
    cluster.shards.erase(cluster.shards.begin() + static_cast<std::ptrdiff_t>(place));
  }
}

// A sentinel's log, which sees only the versions that it is shown.
struct FollowedLog {
  void follow(const Topology& next) {
    std::set<std::string> changed;
    std::set<std::string> moved;
    for (const Group& group : next.groups) {
      const Group* old = seen.groups.find(group.name);
      if (!seen.groups.empty() && (old == nullptr || *old != group)) changed.insert(group.name);
      if (moves_of(seen, group.name) != moves_of(next, group.name)) moved.insert(group.name);
    }
    log.follow(next, *next.clusters.find("c"), changed, moved);
    seen = next;
  }
  OwnPart own_part(const std::string& group) const {
    return {seen.version, *seen.groups.find(group), moves_of(seen, group)};
  }
  // By way of the wire.
  MapChange since(Version base) const {
    return std::get<MapChange>(control::decode(control::encode(log.since(base))).take());
  }

  MapLog log;
  Topology seen;
};

bool is_view_in(NodeView view, const Topology& fleet) {
  NodeView expected = view_for(fleet, fleet.groups.find(view.group->name));
  for (NodeView* each : {&view, &expected}) std::ranges::sort(each->cluster->shards, {}, &Shard::group);
  view.digest = 0;
  return view == expected;
}

TEST(MapLog, AChangeGivesExactlyTheNewViewOrIsRefused) {
  int shared = 0;
  int refused = 0;
  int whole = 0;
  for (std::uint64_t seed = 1; seed <= 40; ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    Random random(seed);
    Topology fleet = cluster_of_size(5);
    std::vector<FollowedLog> sentinels(3);
    std::vector<Version> announced(3, fleet.version);
    for (FollowedLog& each : sentinels) each.follow(fleet);
    const OwnPart first = sentinels[0].own_part("g0");
    NodeView held = *changed_view(nullptr, sentinels[0].since({}), &first);
    for (int step = 0; step < 80; ++step) {
      fleet = edited(fleet, [&](Topology& draft) { change_at_random(draft, random); });
      const std::size_t which = random.below(3);
      FollowedLog& sender = sentinels[which];
      if (random.below(20) == 0) {
        sender = {};
        announced[which] = fleet.version;
      }
      sender.follow(fleet);
      if (random.below(4) == 0) continue;  // The message is lost.
      const Version base = std::exchange(announced[which], fleet.version);
      const OwnPart own = sender.own_part("g0");
      std::optional<NodeView> next = changed_view(&held, sender.since(base), nullptr);
      next ? ++shared : ++refused;
      if (!next) next = changed_view(&held, sender.since(held.version), &own);
      whole += next ? 0 : 1;
      if (!next) next = changed_view(nullptr, sender.since({}), &own);
      ASSERT_TRUE(next && is_view_in(*next, fleet)) << "step " << step;
      ASSERT_EQ(next->digest, sender.since({}).digest);
      held = *next;
    }
  }
  EXPECT_GT(shared, 300);
  EXPECT_GT(refused, 300);
  EXPECT_LT(whole, 40);
}

TEST(MapLog, AFailoverCostsTheSameFewBytesInAnyCluster) {
  for (const std::size_t shards : {10, 1000}) {
    FollowedLog sender;
    sender.follow(cluster_of_size(shards));
    const OwnPart own = sender.own_part("g0");
    const NodeView held = *changed_view(nullptr, sender.since({}), &own);
    sender.follow(edited(sender.seen, [](Topology& draft) { fail_over(*draft.groups.edit("g7")); }));
    EXPECT_LT(control::encode(sender.log.since(held.version)).size(), 300U);
    EXPECT_TRUE(is_view_in(changed_view(&held, sender.since(held.version), nullptr).value(), sender.seen));
  }
}

TEST(MapLog, AChangeFromAnotherHistoryIsRefused) {
  const Topology start = cluster_of_size(5);
  FollowedLog lost;
  lost.follow(edited(start, [](Topology& draft) { fail_over(*draft.groups.edit("g1")); }));
  const OwnPart own = lost.own_part("g0");
  const NodeView held = *changed_view(nullptr, lost.since({}), &own);

  FollowedLog restored;
  restored.follow(edited(start, [](Topology&) {}));
  restored.follow(edited(restored.seen, [](Topology& draft) { fail_over(*draft.groups.edit("g2")); }));
  EXPECT_FALSE(changed_view(&held, restored.since(held.version), nullptr));
}

}  // namespace
}  // namespace redoubt::sentinel
