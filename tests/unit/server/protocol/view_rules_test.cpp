#include "server/protocol/view_rules.h"

#include <gtest/gtest.h>

#include "tests/unit/server/protocol/views.h"

namespace redoubt::server {
namespace {

using namespace topology;

TEST(ViewRules, TakesOnlyANewerViewOfItsOwnFleet) {
  const NodeView newest = three_nodes();
  const struct {
    const char* what;
    NodeView offered;
    const NodeView* newest;
    FleetId own_fleet;
    bool is_new;
  } cases[] = {
      {"the first", {{"fleet"}, Version{1}}, nullptr, {}, true},
      {"a newer one", {{"fleet"}, Version{21}}, &newest, {"fleet"}, true},
      {"the same again", {{"fleet"}, Version{20}}, &newest, {"fleet"}, false},
      {"an older one", {{"fleet"}, Version{19}}, &newest, {"fleet"}, false},
      {"another fleet's, after a restart", {{"other"}, Version{21}}, nullptr, {"fleet"}, false},
      {"a second fleet's, before joining", {{"other"}, Version{21}}, &newest, {}, false},
  };
  for (const auto& each : cases)
    EXPECT_EQ(is_new_view(each.offered, each.newest, each.own_fleet), each.is_new) << each.what;
}

TEST(ViewRules, AnEpochCountsOnlyInItsOwnGroupAndHistory) {
  const Position position{Epoch{5}, ReplOffset{70}};
  const Position reset{Epoch{}, ReplOffset{70}};
  EXPECT_EQ(position_in({"g"}, {{"g"}, position}), position);
  EXPECT_EQ(position_in({"g"}, {{"other"}, position}), reset);
  EXPECT_EQ(position_in({}, {{}, position}), reset);
  EXPECT_TRUE(is_ahead_of(*three_nodes().group, position));
  EXPECT_FALSE(is_ahead_of(*three_nodes().group, {Epoch{4}, ReplOffset{70}}));
}

TEST(ViewRules, DisownsDataFromAnotherHistoryAndReportsThatOnce) {
  const NodeView earlier = three_nodes();
  NodeView failed_over = earlier;
  failed_over.group->epoch = Epoch{5};
  failed_over.group->primary = member("b");
  failed_over.group->terms = {{Epoch{4}, member("p").run, Revision{10}}};
  NodeView forked = failed_over;
  forked.group->terms[0].revision = Revision{9};
  NodeView reported = forked;
  reported.group->losses = {{.epoch = Epoch{5}, .kept = {Epoch{5}}}};

  const struct {
    const char* what;
    const NodeView* earlier;
    const NodeView& view;
    const char* self;
    bool holds_data;
    ForkVerdict verdict;
  } cases[] = {
      {"an ordinary failover", &earlier, failed_over, "a", true, {}},
      {"a fork", &earlier, forked, "a", true, {.disown_data = true, .report = true}},
      {"a fork that is on record", &earlier, reported, "a", true, {.disown_data = true, .end_report = true}},
      {"its own report arrives", &forked, reported, "a", true, {.end_report = true}},
      {"the new primary", &earlier, forked, "b", true, {}},
      {"an empty node", &earlier, forked, "a", false, {}},
      {"no earlier view", nullptr, forked, "a", true, {.end_report = true}},
  };
  for (const auto& each : cases) {
    EXPECT_EQ(judge_fork(each.earlier, each.view, member(each.self), each.holds_data), each.verdict) << each.what;
  }
}

TEST(ViewRules, SetsAsideOnlyDataThatTheGroupMayLack) {
  Group group = *three_nodes().group;
  group.losses = {{.epoch = Epoch{4}, .kept = {Epoch{3}, ReplOffset{100}}}};
  const struct {
    const char* what;
    GroupId group;
    Position position;
    Epoch whole_in;
    bool is_last_copy;
  } cases[] = {
      {"another group's", {"other"}, {Epoch{4}, ReplOffset{1}}, {}, true},
      {"disowned", {}, {}, Epoch{4}, true},
      {"past what the loss kept", {"g"}, {Epoch{3}, ReplOffset{101}}, {}, true},
      {"within what the loss kept", {"g"}, {Epoch{3}, ReplOffset{100}}, {}, false},
      {"from after the loss", {"g"}, {Epoch{4}, ReplOffset{500}}, {}, false},
      {"diverged before the loss", {"g"}, {}, Epoch{3}, true},
      {"diverged after the loss", {"g"}, {}, Epoch{4}, false},
  };
  for (const auto& each : cases) {
    EXPECT_EQ(may_be_last_copy(group, {"g"}, {each.group, each.position}, each.whole_in), each.is_last_copy)
        << each.what;
  }
  EXPECT_TRUE(may_be_last_copy(group, {"g"}, {{"g"}, {Epoch{3}, ReplOffset{90}}, true}, {})) << "from a torn AOF";
  EXPECT_FALSE(may_be_last_copy(group, {"g"}, {{"g"}, {Epoch{4}, ReplOffset{90}}, true}, {})) << "torn after the loss";
}

}  // namespace
}  // namespace redoubt::server
