#include "tests/unit/server/protocol/term_scenario.h"

namespace redoubt::server::term_test {
namespace {

NodeView leased_view() {
  NodeView view = three_nodes();
  view.group->settings.reads = Reads::kLeased;
  return view;
}

struct Leased : Scenario {
  Leased() : Scenario(leased_view(), {}) {}

  void grant(const std::string& name, Millis lease = kLongestLease) {
    term.on_confirmation({member(name), view.group->epoch, end(), lease}, now);
  }
  bool has_leases() { return term.has_leases(since_boot()); }
};

TEST(Leases, EveryAwaitedReplicaMustHaveGrantedOne) {
  Leased s;
  s.run(Access::kRead);
  s.grant("a");
  s.confirm("b");
  EXPECT_FALSE(s.has_leases());
  s.run(Access::kRead);
  s.grant("b");
  EXPECT_TRUE(s.has_leases());
}

TEST(Leases, ALeaseRunsFromItsMarkerAndNotFromItsGrant) {
  Leased s;
  s.run(Access::kRead);
  s.now += Millis(99);
  s.grant("a", Seconds(60));
  s.grant("b", Seconds(60));
  EXPECT_TRUE(s.has_leases());
  s.now += Millis(1);
  EXPECT_FALSE(s.has_leases());
}

TEST(Leases, ASwitchoverGivesThemUp) {
  Leased s;
  s.run(Access::kRead);
  s.grant("a");
  s.grant("b");
  s.set_switchover(Switchover{IntentId{1}, member("a")});
  EXPECT_FALSE(s.has_leases());
}

TEST(Leases, TheyAreRenewedForAWhileAfterEachRead) {
  Leased s;
  const auto let_pass = [&](Millis time) {
    for (const Instant until = s.now + time; s.now < until;) {
      s.now += s.term.quick_tick(s.now).value_or(s.term.tick_period());
      s.term.on_tick(s.now);
      s.grant("a");
      s.grant("b");
    }
  };
  EXPECT_FALSE(s.has_leases());
  let_pass(Seconds(4));
  EXPECT_TRUE(s.has_leases());
  let_pass(Seconds(6));
  EXPECT_FALSE(s.term.quick_tick(s.now));
  EXPECT_FALSE(s.has_leases());
}

TEST(Leases, NoneIsLongerThanTheFloorOfDetection) {
  Group group = *leased_view().group;
  EXPECT_EQ(lease_length(group), kLongestLease);
  group.settings.detection = Detection::kAdaptive;
  EXPECT_EQ(lease_length(group), Millis(50));
  group.settings.down_after = Millis(20);
  EXPECT_EQ(lease_length(group), Millis(20));
  group.settings.reads = Reads::kConfirmed;
  EXPECT_EQ(lease_length(group), Millis(0));
}

TEST(Leases, APromotedNodeOutwaitsItsGrantsAndItsStartUnlessItWasHandedOverTo) {
  Group group = *three_nodes().group;
  const Instant start{Seconds(100)};
  GrantedLeases granted(start);
  EXPECT_GT(granted.serves_from(group), start + kLongestLease);
  granted.on_grant(Millis(80), start + Seconds(1));
  EXPECT_EQ(granted.serves_from(group), start + Millis(1090));
  group.terms.push_back({.epoch = Epoch{2}, .handed_over = true});
  EXPECT_EQ(granted.serves_from(group), start + Millis(1090));
  group.terms.push_back({.epoch = Epoch{3}, .handed_over = true});
  EXPECT_LT(granted.serves_from(group), start);
}

TEST(Leases, MeanwhileItRunsNothingAndPassesNoBarrier) {
  NodeView view = three_nodes(Durability::kSync, {"p"});
  view.group->settings.min_in_sync = 1;
  Scenario s(view, Millis(50));
  EXPECT_EQ(s.term.admit(Access::kRead, s.now), Admission::kWait);
  EXPECT_FALSE(s.term.has_passed(s.end()));
  s.now += *s.term.quick_tick(s.now);
  s.term.on_tick(s.now);
  EXPECT_EQ(s.term.admit(Access::kWrite, s.now), Admission::kRun);
  EXPECT_TRUE(s.term.has_passed(s.end()));
}

}  // namespace
}  // namespace redoubt::server::term_test
