#include "server/protocol/seal_state.h"

#include <gtest/gtest.h>

#include "tests/unit/server/protocol/views.h"

namespace redoubt::server {
namespace {

using namespace topology;

TEST(SealState, SealsOnlyAnEmptyPrimaryThatIsNotPastTheVersion) {
  const NodeView view = three_nodes();
  const struct {
    const char* self;
    Epoch epoch;
    Version version;
    bool has_keys;
    const char* refusal;
  } cases[] = {
      {"p", Epoch{4}, Version{20}, false, ""},
      {"p", Epoch{4}, Version{25}, false, ""},
      {"a", Epoch{4}, Version{20}, false, "ERR it is not the primary in that epoch"},
      {"p", Epoch{3}, Version{20}, false, "ERR it is not the primary in that epoch"},
      {"p", Epoch{4}, Version{19}, false, "ERR the topology has changed since"},
      {"p", Epoch{4}, Version{20}, true, "ERR it holds data"},
  };
  for (const auto& each : cases) {
    SealState state;
    const Status sealed = state.seal(each.epoch, each.version, role_for(view, member(each.self)), &view, each.has_keys);
    EXPECT_EQ(sealed ? "" : sealed.error().message, each.refusal);
    EXPECT_EQ(state.holds_writes(), sealed.ok());
  }
}

TEST(SealState, ATimeoutAsksForANewerViewAndOnlyThatViewEndsTheHold) {
  NodeView view = three_nodes();
  SealState state;
  ASSERT_TRUE(state.seal(Epoch{4}, Version{21}, role_for(view, member("p")), &view, false).ok());
  EXPECT_FALSE(state.request(view));
  state.on_timeout();
  view.version = Version{21};
  view.group->revision = Revision{11};
  state.on_view(view);
  EXPECT_TRUE(state.holds_writes());
  ASSERT_TRUE(state.request(view));
  EXPECT_EQ(state.request(view)->revision, Revision{11});
  EXPECT_TRUE(state.request(view)->node.empty());

  view.version = Version{22};
  state.on_view(view);
  EXPECT_FALSE(state.holds_writes());
  EXPECT_FALSE(state.request(view));
}

TEST(SealState, AChangeToAnotherGroupNeitherPreventsNorEndsTheHold) {
  NodeView view = three_nodes();
  view.format = kFormatVersion;
  view.group->changed = Version{12};
  SealState state;
  ASSERT_TRUE(state.seal(Epoch{4}, Version{15}, role_for(view, member("p")), &view, false).ok());
  view.version = Version{30};
  state.on_view(view);
  EXPECT_TRUE(state.holds_writes());
  view.group->changed = Version{16};
  state.on_view(view);
  EXPECT_FALSE(state.holds_writes());
}

}  // namespace
}  // namespace redoubt::server
