#include "server/protocol/readiness.h"

#include <gtest/gtest.h>

#include "tests/unit/server/protocol/views.h"

namespace redoubt::server {
namespace {

std::string readiness_of(const std::string& name, const topology::NodeView& view, std::size_t followers = 0) {
  const control::NodeStatus status{.node = member(name).node,
                                   .role = name == "p" ? control::NodeRole::kPrimary : control::NodeRole::kReplica,
                                   .link_up = name != "p"};
  const Status ready = check_ready(status, &view, followers);
  return ready ? "ready" : ready.error().message;
}

TEST(Readiness, ASpareIsReadyOnceItHasLoaded) {
  EXPECT_TRUE(check_ready({}, nullptr, 0).ok());
  EXPECT_FALSE(check_ready({.loading = true}, nullptr, 0).ok());
  EXPECT_EQ(readiness_of("removed", three_nodes()), "ready");
}

TEST(Readiness, AMemberThatHasRestartedIsNoSpare) {
  const topology::NodeView earlier = three_nodes();
  EXPECT_EQ(check_ready({.node = member("a").node}, &earlier, 0).error().message,
            "it is waiting for its role in group g");
}

TEST(Readiness, NoMemberIsReadyWhileWritesNeedAllThatAreInSync) {
  topology::NodeView view = three_nodes(topology::Durability::kSync, {"p", "a"});
  EXPECT_EQ(readiness_of("b", view), "it is not in sync");
  EXPECT_EQ(readiness_of("a", view), "group g has 2 of its 3 nodes in sync and can spare none");
  EXPECT_NE(readiness_of("p", view), "ready");
  view.group->settings.min_in_sync = 1;
  EXPECT_EQ(readiness_of("p", view), "ready");
}

TEST(Readiness, AWholeGroupIsReadyEvenIfItNeedsEveryNode) {
  topology::NodeView view = three_nodes();
  view.group->settings.min_in_sync = 3;
  EXPECT_EQ(readiness_of("a", view), "ready");
  view.group->nodes[2].run = {"a-later-run"};
  EXPECT_NE(readiness_of("a", view), "ready");
}

TEST(Readiness, AnAsyncPrimaryNeedsAFollower) {
  const topology::NodeView view = three_nodes(topology::Durability::kAsync, {"p"});
  EXPECT_EQ(readiness_of("a", view), "ready");
  EXPECT_NE(readiness_of("p", view, 0), "ready");
  EXPECT_EQ(readiness_of("p", view, 1), "ready");
}

}  // namespace
}  // namespace redoubt::server
