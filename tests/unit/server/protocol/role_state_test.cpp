#include "server/protocol/role_state.h"

#include <gtest/gtest.h>

#include "tests/unit/server/protocol/views.h"

namespace redoubt::server {
namespace {

using namespace topology;

TEST(RoleState, AReplicaServesOnlyOnceItHasReachedTheEpochAndWhileItsCopyIsWhole) {
  RoleState state;
  state.take(role_for(three_nodes(), member("a")));
  EXPECT_FALSE(state.has_followed());
  const struct {
    const char* what;
    bool link_is_up;
    Epoch data_epoch;
    bool may_serve;
  } steps[] = {
      {"it has only its files", false, Epoch{4}, false},
      {"it is catching up from the last epoch", true, Epoch{3}, false},
      {"it has caught up", true, Epoch{4}, true},
      {"its link breaks", false, Epoch{4}, true},
      {"a command of the stream fails", false, Epoch{}, false},
  };
  for (const auto& step : steps) {
    state.on_link_changed(step.link_is_up, step.data_epoch);
    EXPECT_EQ(state.may_serve(), step.may_serve) << step.what;
  }
  EXPECT_TRUE(state.has_followed());
  EXPECT_EQ(state.whole_in(), Epoch{4});
}

TEST(RoleState, OnlyAReplicaThatStaysInItsGroupKeepsServingInANewRole) {
  using enum control::NodeRole;
  const struct {
    const char* what;
    control::NodeRole before;
    Role next;
    bool may_serve;
  } cases[] = {
      {"a replica after a failover", kReplica, {kReplica, "g", Epoch{5}}, true},
      {"a replica in another group", kReplica, {kReplica, "other", Epoch{5}}, false},
      {"a deposed primary", kPrimary, {kReplica, "g", Epoch{5}}, false},
      {"a removed node", kReplica, {}, false},
  };
  for (const auto& each : cases) {
    RoleState state;
    state.take({each.before, "g", Epoch{4}});
    each.before == kPrimary ? state.on_leading() : state.on_link_changed(true, Epoch{4});
    ASSERT_TRUE(state.may_serve());
    state.take(each.next);
    EXPECT_EQ(state.may_serve(), each.may_serve) << each.what;
    state.on_data_disowned();
    EXPECT_FALSE(state.may_serve()) << each.what;
  }
}

TEST(Role, AGroupMadeAgainUnderItsNameGivesItsPrimaryAnotherRole) {
  topology::NodeView view = three_nodes();
  const Role before = role_for(view, member("p"));
  view.group->created = topology::Version{21};
  EXPECT_FALSE(role_for(view, member("p")) == before);
}

}  // namespace
}  // namespace redoubt::server
