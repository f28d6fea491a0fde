#include "server/protocol/quick_drop.h"

#include "tests/unit/server/protocol/term_scenario.h"

namespace redoubt::server::term_test {
namespace {

using State = Contact::State;

NodeView adaptive_view() {
  NodeView view = three_nodes();
  view.group->settings.detection = Detection::kAdaptive;
  for (Node& node : view.group->nodes) node.address = {node.id.text, 1};
  return view;
}

struct Linked : Scenario {
  explicit Linked(NodeView first = adaptive_view()) : Scenario(std::move(first), {}) {
    run(Access::kWrite);
    for (const char* name : {"a", "b"}) {
      see(name, State::kHeard);
      term.on_reading(member(name), end(), now);
      confirm(name);
    }
  }

  void see(const std::string& name, State state, Micros round_trip = {}) {
    term.on_contacts(std::vector{Contact{member(name), state, round_trip, Millis(25)}}, now);
  }
  // As the driver does while replies wait.
  void tick_for(Millis time, const std::vector<std::string>& confirming) {
    for (const Instant until = now + time; now < until;) {
      now += Millis(5);
      for (const std::string& name : confirming) confirm(name);
      term.on_tick(now);
    }
  }
  std::string dropped() const {
    const DropInSync* drop = asks<DropInSync>();
    return drop != nullptr ? drop->node.text + ": " + drop->reason.value_or("") : "nobody";
  }
};

TEST(QuickDrop, ASilentReplicaGoesOnlyOnceAReplyWaitsForIt) {
  Linked s;
  s.see("b", State::kSilent);
  s.tick_for(Millis(100), {"a"});
  EXPECT_EQ(s.dropped(), "nobody");
  s.run(Access::kRead);
  s.tick_for(Millis(5), {"a"});
  EXPECT_EQ(s.dropped(), "b: it was silent for 25 ms");
}

TEST(QuickDrop, AHolderMustRemainOutsideThePrimarysHostAndZone) {
  const auto is_enough = [](const topology::Site& of_a, const topology::Site& of_b) {
    NodeView view = adaptive_view();
    for (Node& node : view.group->nodes) node.site = topology::Site{"h1", "east"};
    view.group->find(member("a").node)->site = of_a;
    view.group->find(member("b").node)->site = of_b;
    return are_enough_for_quick_drop(*view.group, std::vector{member("a").node});
  };
  EXPECT_FALSE(is_enough({"h1", "east"}, {"h2", "east"}));
  EXPECT_FALSE(is_enough({"h2", "east"}, {"h3", "west"}));
  EXPECT_TRUE(is_enough({"h2", "east"}, {"h3", "east"}));
  EXPECT_TRUE(is_enough({"h2", "west"}, {"h3", "north"}));
}

TEST(QuickDrop, AFixedGroupWaitsForDownAfter) {
  Linked s(three_nodes());
  s.see("b", State::kSilent);
  s.run(Access::kWrite);
  s.tick_for(Millis(990), {"a"});
  EXPECT_EQ(s.dropped(), "nobody");
  s.tick_for(Millis(20), {"a"});
  EXPECT_EQ(s.dropped(), "b: it confirmed nothing for 1000 ms");
}

TEST(QuickDrop, NeitherOfTwoSilentReplicasGoesEarly) {
  Linked s;
  s.see("a", State::kSilent);
  s.see("b", State::kSilent);
  s.run(Access::kWrite);
  s.tick_for(Millis(900), {});
  EXPECT_EQ(s.dropped(), "nobody");
  EXPECT_FALSE(s.term.is_confirmed(s.now));
}

TEST(QuickDrop, WhatRemainsMustSurviveTheLossOfThePrimarysHost) {
  const std::function<void(Group&)> spoilers[] = {
      [](Group& group) { group.nodes[1].priority = 0; }, [](Group& group) { group.nodes[1].maintenance = true; },
      [](Group& group) { group.nodes[1].address.host = "p"; }, [](Group& group) { group.settings.min_in_sync = 3; }};
  for (const auto& spoil : spoilers) {
    NodeView view = adaptive_view();
    spoil(*view.group);
    Linked s(view);
    s.see("b", State::kSilent);
    s.run(Access::kWrite);
    s.tick_for(Millis(900), {"a"});
    EXPECT_EQ(s.dropped(), "nobody");
  }
}

TEST(QuickDrop, TwoHoldersRemainEvenIfWritesNeedOne) {
  Group group = *adaptive_view().group;
  group.settings.min_in_sync = 1;
  EXPECT_FALSE(are_enough_for_quick_drop(group, {}));
  EXPECT_TRUE(are_enough_for_quick_drop(group, std::vector{NodeId{"a"}}));
}

TEST(QuickDrop, AReplicaThatIsHeardButSlowGoesAndCatchingUpDoesNotSaveIt) {
  Linked s;
  s.run(Access::kWrite);
  s.tick_for(Millis(50), {"a"});
  EXPECT_EQ(s.dropped(), "nobody");
  s.tick_for(Millis(20), {"a"});
  EXPECT_EQ(s.dropped(), "b: it kept replies waiting");
  s.confirm("b");
  EXPECT_EQ(s.dropped(), "b: it kept replies waiting");
}

TEST(QuickDrop, ShortStallsAddUpOnlyIfTheyAreFrequent) {
  for (const auto& [rest, verdict] : {std::pair(200, "nobody"), std::pair(10, "b: it kept replies waiting")}) {
    Linked s;
    for (int round = 0; round < 20 && s.dropped() == "nobody"; ++round) {
      s.run(Access::kWrite);
      s.tick_for(Millis(40), {"a"});
      s.tick_for(Millis(rest), {"a", "b"});
    }
    EXPECT_EQ(s.dropped(), verdict);
  }
}

TEST(QuickDrop, DistanceALongWriteAndEquallySlowReplicasAreNoStall) {
  Linked distant;
  distant.see("b", State::kHeard, Millis(100));
  distant.run(Access::kWrite);
  distant.tick_for(Millis(200), {"a"});
  EXPECT_EQ(distant.dropped(), "nobody");

  Linked long_write;
  ASSERT_EQ(long_write.term.admit(Access::kWrite, long_write.now), Admission::kRun);
  long_write.now += Millis(150);
  long_write.run(Access::kWrite);
  long_write.tick_for(Millis(300), {"a"});
  EXPECT_EQ(long_write.dropped(), "nobody");

  Linked both;
  both.run(Access::kWrite);
  both.tick_for(Millis(800), {});
  EXPECT_EQ(both.dropped(), "nobody");
}

TEST(QuickDrop, ReplicasThatAreHeardGetTheTimeToStoreALargeWrite) {
  Linked s;
  s.length += 60'000'000;
  s.run(Access::kWrite);
  s.tick_for(Millis(6900), {});
  EXPECT_EQ(s.dropped(), "nobody");
  s.tick_for(Millis(200), {});
  EXPECT_EQ(s.dropped(), "a: it confirmed nothing for 1000 ms");
}

TEST(QuickDrop, ALostStreamIsNoDeathWhileTheReplicaIsHeard) {
  Linked s;
  s.term.on_replica_lost(member("b"), s.now);
  EXPECT_EQ(s.dropped(), "nobody");
  s.see("b", State::kClosed);
  EXPECT_EQ(s.dropped(), "b: its link closed");
}

TEST(QuickDrop, AReplicaOnProbationIsNamedAndReturnsEarlyToReplaceOneThatStalls) {
  Linked s;
  for (int drop = 0; drop < 2; ++drop) {
    s.run(Access::kWrite);
    s.tick_for(Millis(100), {"a"});
    s.record({"p", "a"});
    s.tick_for(Millis(50), {"a", "b"});
    if (drop == 0) s.record({"p", "a", "b"});
  }
  EXPECT_EQ(s.term.exclusions(s.now), (std::vector<control::Exclusion>{{{"b"}, "it kept replies waiting"}}));
  EXPECT_FALSE(s.term.request());
  s.see("a", State::kSilent);
  s.tick_for(Millis(20), {"b"});
  EXPECT_TRUE(s.asks<AddInSync>());
}

}  // namespace
}  // namespace redoubt::server::term_test
