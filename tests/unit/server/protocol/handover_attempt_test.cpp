#include "server/protocol/handover_attempt.h"

#include <gtest/gtest.h>

#include "tests/unit/server/protocol/views.h"

namespace redoubt::server {
namespace {

using namespace topology;

constexpr Instant kStopAsked{Seconds(100)};
constexpr Seconds kShutdownTimeout{4};

HandoverAttempt::Replica linked(const std::string& name, std::uint64_t offset, Millis silent_for = {}) {
  return {member(name).node, true, kStopAsked - silent_for, ReplOffset{offset}};
}

std::string outcome_of(const HandoverAttempt::Step& step) {
  if (step.give_up) return *step.give_up;
  if (!step.propose) return "wait";
  const auto* begin = std::get_if<BeginSwitchover>(&*step.propose);
  if (begin == nullptr) return std::holds_alternative<AbortSwitchover>(*step.propose) ? "abort" : "another change";
  return "switch to " + (begin->to.empty() ? "any" : begin->to.text);
}

TEST(HandoverAttempt, ChoosesAReadyReplicaOrWaitsOrGivesUp) {
  const NodeView whole = three_nodes();
  const NodeView without_b = three_nodes(Durability::kSync, {"p", "a"});
  NodeView switching = whole;
  switching.group->switchover = Switchover{.target = member("b")};
  const struct {
    const NodeView& view;
    std::vector<HandoverAttempt::Replica> replicas;
    Millis after;
    const char* outcome;
  } cases[] = {
      {whole, {linked("a", 5), linked("b", 9)}, {}, "switch to b"},
      {without_b, {linked("a", 5), linked("b", 9)}, {}, "switch to a"},
      {whole, {linked("a", 5, Seconds(2))}, Seconds(1), "wait"},
      {whole, {}, Millis(500), "wait"},
      {whole, {}, Millis(501), "no replica that could take over is in touch"},
      {without_b, {linked("b", 9)}, Seconds(5), "shutdown-timeout has passed: no replica is in sync and answering"},
      {switching, {linked("a", 5), linked("b", 9)}, {}, "wait"},
      {switching, {linked("a", 5)}, {}, "abort"},
  };
  for (const auto& each : cases) {
    HandoverAttempt attempt(kStopAsked);
    EXPECT_EQ(outcome_of(attempt.on_tick(each.view, each.replicas, kShutdownTimeout, kStopAsked + each.after)),
              each.outcome);
  }
}

TEST(HandoverAttempt, LetsTheSentinelsChooseAfterARefusalAndGivesUpOnceNoneHasAnswered) {
  HandoverAttempt attempt(kStopAsked);
  const std::vector replicas{linked("a", 5)};
  const auto tick = [&] { return outcome_of(attempt.on_tick(three_nodes(), replicas, kShutdownTimeout, kStopAsked)); };
  EXPECT_EQ(tick(), "switch to a");
  EXPECT_EQ(tick(), "wait");
  attempt.on_answer(conflict("its disk is failing"));
  EXPECT_EQ(tick(), "switch to any");
  for (int voter = 0; voter < 3; ++voter) {
    attempt.on_answer(unavailable("no answer"));
    EXPECT_EQ(tick(), "switch to a");
  }
  attempt.on_answer(unavailable("no answer"));
  EXPECT_EQ(tick(), "no answer");
}

TEST(HandoverAttempt, IsRuledOutByTheGroupsSettings) {
  Group group = *three_nodes().group;
  EXPECT_EQ(obstacle_to_handover(group), std::nullopt);
  group.settings.maintenance = true;
  EXPECT_EQ(obstacle_to_handover(group), "the group is in maintenance");
  group.nodes[1].priority = 0;
  group.nodes[2].maintenance = true;
  EXPECT_EQ(obstacle_to_handover(group), "every replica has priority 0 or is in maintenance");
}

}  // namespace
}  // namespace redoubt::server
