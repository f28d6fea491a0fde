#include "common/topology/node_proposals.h"

#include <gtest/gtest.h>

#include <boost/mp11/algorithm.hpp>

namespace redoubt::topology {
namespace {

// Move 1 has ended. Move 2 is from group "g" to group "h", and group "other" takes no part in it.
class NodeProposal : public testing::Test {
 protected:
  NodeProposal() {
    for (const std::string name : {"g", "h", "other"})
      fleet.groups.put({.name = name, .nodes = {{.id = {name + "-1"}}}});
    fleet.moves.push_back({.id = MoveId{2}, .source = "g", .target = "h"});
    fleet.last_intent = IntentId{2};
  }
  std::optional<Refusal::Kind> refusal_of(const std::string& node, const Change& change) const {
    const Verdict verdict = check_node_may_propose(fleet, {node}, change);
    return verdict ? std::nullopt : std::optional(verdict.error().kind);
  }

  Topology fleet;
};

TEST_F(NodeProposal, EveryKindOfChangeThatIsNotListedIsRefused) {
  using namespace boost::mp11;
  using Listed = mp_list<AddInSync, DropInSync, BeginSwitchover, CompleteSwitchover, AbortSwitchover, ReportFork,
                         CommitMove, AbortMove, BeginHold, EndHold, ReportFlush>;
  mp_for_each<mp_rename<Change, mp_list>>([&]<typename Kind>(Kind change) {
    if constexpr (requires { change.group = "g"; }) change.group = "g";
    if constexpr (requires { change.node = NodeId{}; }) change.node = NodeId{"g-1"};
    if constexpr (requires { change.id = MoveId{}; }) change.id = MoveId{2};
    const bool is_listed = mp_contains<Listed, Kind>::value;
    const Change proposed = change;
    SCOPED_TRACE(testing::Message() << "alternative " << proposed.index() << " of Change");
    EXPECT_EQ(refusal_of("g-1", proposed), is_listed ? std::nullopt : std::optional(Refusal::Kind::kInvalid));
    EXPECT_EQ(refusal_of("other-1", proposed), Refusal::Kind::kInvalid);
    EXPECT_EQ(refusal_of("removed", proposed), Refusal::Kind::kInvalid);
  });
}

TEST_F(NodeProposal, ANodeReportsNoForkForAnother) {
  EXPECT_EQ(refusal_of("g-1", ReportFork{"g", {"g-2"}}), Refusal::Kind::kInvalid);
}

TEST_F(NodeProposal, TheTargetOfAMoveMayAbortItButNotCommitIt) {
  EXPECT_EQ(refusal_of("h-1", AbortMove{MoveId{2}}), std::nullopt);
  EXPECT_EQ(refusal_of("h-1", CommitMove{MoveId{2}}), Refusal::Kind::kInvalid);
}

TEST_F(NodeProposal, ASentinelThatIsBehindSendsTheNodeOnToAnother) {
  EXPECT_EQ(refusal_of("g-1", CommitMove{MoveId{1}}), Refusal::Kind::kStale);
  EXPECT_EQ(refusal_of("g-1", CommitMove{MoveId{3}}), Refusal::Kind::kUnavailable);
}

}  // namespace
}  // namespace redoubt::topology
