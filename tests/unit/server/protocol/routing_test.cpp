#include "server/protocol/routing.h"

#include <gtest/gtest.h>

#include "tests/unit/server/protocol/views.h"

namespace redoubt::server {
namespace {

using namespace topology;

constexpr Slot kOwnSlot{5};
constexpr Slot kOtherSlot{9000};

struct RouteCase {
  const char* what;
  MoveActivity moves;
  RoutedRequest request;
  Route route;
};

void expect_routes(const std::string& self, bool spread, const std::vector<RouteCase>& cases) {
  NodeView view = three_nodes();
  view.cluster = topology::Cluster{.name = "shop", .shards = {{"g", SlotSet::all()}}};
  if (spread) {
    view.cluster->spread = true;
    view.cluster->shards = {{"g", SlotSet::parse("0-8191").take()}, {"h", SlotSet::parse("8192-16383").take()}};
    topology::Group other = *view.group;
    other.name = "h";
    view.others.put(other);
  }
  const ClusterMap map(view, member(self).node);
  for (const RouteCase& each : cases) EXPECT_EQ(route(map, each.moves, each.request), each.route) << each.what;
}

TEST(Routing, APrimaryServesItsOwnSlots) {
  expect_routes("p", true,
                {
                    {"its own slot", {}, {.slot = kOwnSlot}, Route::kServe},
                    {"no keys", {}, {.in_other_database = true}, Route::kServe},
                    {"another group's slot", {}, {.slot = kOtherSlot}, Route::kMoved},
                    {"the same in a script", {}, {.slot = kOtherSlot, .from_script = true}, Route::kNotLocalToScript},
                    {"two slots", {}, {.slot = kOwnSlot, .crosses_slots = true}, Route::kCrossSlot},
                    {"database 1", {}, {.slot = kOwnSlot, .in_other_database = true}, Route::kWrongDatabase},
                });
}

TEST(Routing, AllThatAGroupAllowsWorksUntilTheSlotsSpread) {
  expect_routes(
      "p", false,
      {{"two slots", {}, {.slot = kOwnSlot, .crosses_slots = true, .in_other_database = true}, Route::kServe}});
  expect_routes("a", false, {{"a read without READONLY", {}, {.slot = kOwnSlot, .only_reads = true}, Route::kServe}});
}

TEST(Routing, AReplicaServesReadsAfterReadonly) {
  const RoutedRequest read{.slot = kOwnSlot, .only_reads = true, .accepts_replica = true};
  expect_routes("a", true,
                {
                    {"a read", {}, read, Route::kServe},
                    {"a read without READONLY", {}, {.slot = kOwnSlot, .only_reads = true}, Route::kMoved},
                    {"a write",
                     {},
                     {.slot = kOwnSlot, .writes = true, .may_write = true, .accepts_replica = true},
                     Route::kMoved},
                    {"SSUBSCRIBE", {}, {.slot = kOwnSlot, .names_channels = true}, Route::kServe},
                    {"SPUBLISH", {}, {.slot = kOwnSlot, .may_write = true, .names_channels = true}, Route::kMoved},
                    {"a slot that has been dropped", {.dropped_some = true, .dropped_slot = true}, read, Route::kMoved},
                });
}

TEST(Routing, AMoveMakesRequestsWaitAndNeverFail) {
  const MoveActivity slowing{.outgoing = {.exists = true, .covers_slot = true, .slows_writers = true}};
  const MoveActivity leaving{.outgoing = {.exists = true, .covers_slot = true, .holds_slots = true}};
  const MoveActivity others_leaving{.outgoing = {.exists = true, .holds_slots = true}};
  const MoveActivity beside_a_hold{.outgoing = {.exists = true, .covers_slot = true}, .some_move_holds = true};
  const MoveActivity importing{.incoming = {.exists = true, .covers_slot = true}};
  const MoveActivity arriving{.incoming = {.exists = true, .covers_slot = true, .holds_slots = true}};
  expect_routes("p", true,
                {
                    {"a read while writers are slowed", slowing, {.slot = kOwnSlot}, Route::kServe},
                    {"a write then", slowing, {.slot = kOwnSlot, .may_write = true}, Route::kWait},
                    {"a script without keys then", slowing, {.may_write = true, .runs_script = true}, Route::kWait},
                    {"a held slot", leaving, {.slot = kOwnSlot}, Route::kWait},
                    {"a slot that stays", others_leaving, {.slot = kOwnSlot}, Route::kServe},
                    {"KEYS during the hold", others_leaving, {.reaches_any_slot = true}, Route::kWait},
                    {"a slot whose own move does not hold yet", beside_a_hold, {.slot = kOwnSlot}, Route::kServe},
                    {"a script on it", beside_a_hold, {.slot = kOwnSlot, .reaches_any_slot = true}, Route::kWait},
                    {"a slot that is being copied here", importing, {.slot = kOtherSlot}, Route::kMoved},
                    {"a slot that is about to arrive", arriving, {.slot = kOtherSlot}, Route::kWait},
                    {"a flush", importing, {.flushes = true}, Route::kAbortMovesAndWait},
                });
}

TEST(Routing, AScriptThatHasBegunCannotWaitForAMove) {
  const MoveActivity leaving{.outgoing = {.exists = true, .covers_slot = true, .holds_slots = true}};
  expect_routes("p", true,
                {
                    {"a held slot", leaving, {.slot = kOwnSlot, .from_script = true}, Route::kNotLocalToScript},
                    {"a flush", leaving, {.from_script = true, .flushes = true}, Route::kFlushInScript},
                });
}

}  // namespace
}  // namespace redoubt::server
