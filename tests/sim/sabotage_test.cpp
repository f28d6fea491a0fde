// The checks can fail. Each test breaks one safety rule in the real programs' wiring, and finds a seed
// that fails with the sabotage and passes without it.
#include <gtest/gtest.h>

#include "server/durability/replication/replication.h"
#include "server/engine/call.h"
#include "server/engine/clients.h"
#include "tests/sim/sabotage.h"

namespace redoubt::sim {
namespace {

using server::Node;
using topology::NodeView;

constexpr std::string_view kNotLinearizable = "is not linearizable";
constexpr std::string_view kWriteMissing = "lacks an acknowledged write";

// `edit` changes each view before the node acts on it.
void edit_views(Node& node, std::function<void(NodeView&)> edit) {
  node.membership.listed.connect([edit = std::move(edit)](const NodeView& view) { edit(const_cast<NodeView&>(view)); });
}

// No gate stops such a command, and its reply is not held.
void exempt(server::Command& command) {
  command.name = "echo";
  command.flags = server::Flag::kFast;
}

TEST(Sabotage, Rule1ReadsWaitForAMarker) {
  expect_caught({}, kNotLinearizable, on_each_run([](Node& node) {
                  node.membership.on_view(
                      [&node, get = &command_of(node, "get"), usual = command_of(node, "get")](const NodeView&) {
                        node.membership.role().is_primary() ? exempt(*get) : void(*get = usual);
                      });
                }));
}

TEST(Sabotage, Rule2AReplicaIsAwaitedBeforeItIsRecorded) {
  expect_caught({}, kWriteMissing, on_each_run([](Node& node) {
                  node.membership.on_view(
                      [&node, request = std::shared_ptr<server::ProposalRetry>()](const NodeView& view) mutable {
                        if (!node.membership.role().is_primary()) return;
                        const Group& group = *view.group;
                        for (const topology::Node& other : group.nodes) {
                          if (group.is_in_sync(other.member())) continue;
                          request = node.membership.keep_proposing(
                              topology::AddInSync{group.name, group.epoch, group.revision, other.member()});
                        }
                      });
                }));
}

TEST(Sabotage, Rule3ADeposedPrimaryDropsItsHeldReplies) {
  expect_caught({.min_in_sync = 1}, kWriteMissing, on_each_run([](Node& node) {
                  node.membership.role_ending.connect([&node] {
                    node.clients.for_each([](server::Client& client) {
                      if (client.connected()) client.link()->release(server::Ticket{UINT64_MAX});
                    });
                  });
                }));
}

TEST(Sabotage, Rule4AReplicaKeepsItsDataUntilACopyIsWhole) {
  expect_caught({}, kWriteMissing, on_each_run([](Node& node) {
                  node.replication.link_changed.connect([&node] {
                    if (node.replication.link() != nullptr && !node.replication.link()->up()) node.databases.flush(0);
                  });
                }));
}

TEST(Sabotage, Rule5AWriteNeedsEnoughHolders) {
  expect_caught({}, "fewer holders", on_each_run([](Node& node) {
                  edit_views(node, [](NodeView& view) { view.group->settings.min_in_sync = 1; });
                }));
}

TEST(Sabotage, Rule6AProofNeedsSyncedFiles) {
  expect_caught({.nodes_per_group = 2}, kWriteMissing,
                on_each_host([](NodeHost& host) { host.disk.forgets_appends = true; }));
}

TEST(Sabotage, Rule6AProofOfUnsyncedFilesEndsWithAReboot) {
  expect_caught({.nodes_per_group = 1, .persistence = Persistence::kEverySecond}, kWriteMissing,
                on_each_host([](NodeHost& host) { host.disk.hides_reboots = true; }));
}

TEST(Sabotage, Rule7ConfirmedMeansApplied) {
  expect_caught({}, kWriteMissing, on_each_host([](NodeHost& host) { host.hides_failed_writes = true; }));
}

TEST(Sabotage, Rule8OnlyTheGroupsOwnDataCounts) {
  expect_caught(
      {.groups = 2, .nodes_per_group = 1, .bad_disks = true}, "another group's data", on_each_run([](Node& node) {
        node.replication.loaded.connect(
            [&node] { node.replication.stream().set_origin(node.membership.origin().home(), topology::Epoch{1}); });
      }));
}

TEST(Sabotage, Rule9TheLastCopyIsSetAside) {
  expect_caught({.min_in_sync = 1, .reckless = true}, "without setting it aside", on_each_run([](Node& node) {
                  node.membership.on_view([&node](const NodeView&) {
                    if (node.replication.link() == nullptr) return;
                    const_cast<server::PrimaryTarget&>(node.replication.link()->target()).before_replacing =
                        [](auto&, auto done) { done({}); };
                  });
                }));
}

TEST(Sabotage, Rule10ANodeRemembersItsTopology) {
  expect_caught({.nodes_per_group = 1, .loses_topology = true}, "went back", on_each_host([](NodeHost& host) {
                  host.wired.connect([&host](Node&) { std::ignore = host.disk.remove("redoubt-view.json"); });
                }));
}

TEST(Sabotage, Rule11AdoptionChecksThatTheNodeIsEmpty) {
  expect_caught({.reconfigures = true}, "without force", on_each_run([](Node& node) {
                  command_of(node, "redoubt|adoption").handler = [](server::Call& call) {
                    call.reply.integer(0);
                    return Status();
                  };
                }));
}

TEST(Sabotage, Rule12OnlyDataCountsAgainstMaxmemory) {
  expect_caught({.limits_memory = true}, "want of memory",
                on_each_host([](NodeHost& host) { host.counts_buffers_as_data = true; }));
}

TEST(Sabotage, ASwitchoverHoldsWrites) {
  expect_caught({.sync = false, .latency = Millis(8)}, kNotLinearizable, on_each_run([](Node& node) {
                  for (const char* name : {"append", "get"}) {
                    node.membership.on_view(
                        [&node, command = &command_of(node, name), usual = command_of(node, name)](const NodeView&) {
                          node.membership.is_switching_over() ? exempt(*command) : void(*command = usual);
                        });
                  }
                }));
}

TEST(Sabotage, APromotedNodeWaitsForItsLeaseToRunOut) {
  expect_caught({.min_in_sync = 1, .leased = true}, kNotLinearizable, on_each_run([](Node& node) {
                  edit_views(node, [](NodeView& view) {
                    if (!view.group->terms.empty()) view.group->terms.back().handed_over = true;
                  });
                }));
}

TEST(Sabotage, ALeaseRunsOutDuringASuspend) {
  expect_caught({.leased = true}, kNotLinearizable,
                on_each_host([](NodeHost& host) { host.clock.hides_suspends = true; }));
}

TEST(Sabotage, ALeaseNeedsClocksThatRunAtAboutTheSameRate) {
  expect_caught({.min_in_sync = 1, .adaptive = true, .leased = true}, kNotLinearizable,
                [](Simulation& simulation) { simulation.nemesis.most_drift = 700; });
}

TEST(Sabotage, AMoveHoldsItsSlots) {
  expect_caught({.groups = 2, .clustered = true, .nodes_per_group = 2, .latency = Millis(8)}, kWriteMissing,
                on_each_run([](Node& node) {
                  node.membership.on_view([&node](const NodeView& view) {
                    const bool is_source =
                        topology::move_from(view.moves, view.group ? view.group->name : "") != nullptr;
                    for (const char* name : {"append", "get"})
                      command_of(node, name).keys = is_source ? server::KeyRange() : server::kOneKey;
                  });
                }));
}

TEST(Sabotage, VotesOutliveAPowerCut) {
  expect_caught({}, "sentinels disagree", [](Simulation& simulation) {
    for (SentinelHost& host : simulation.fleet.sentinels) {
      simulation.fleet.world.after(Seconds(1), [&host] { host.disk.forgets_overwrites = true; });
      simulation.fleet.world.after(Seconds(2), [&host] {
        host.cut_power();
        host.start();
      });
    }
  });
}

TEST(Sabotage, AReplicaRejoins) {
  expect_caught({}, "did not heal", on_each_run([](Node& node) {
                  node.membership.on_view([&node](const NodeView& view) {
                    if (view.group && view.group->epoch > topology::Epoch{1})
                      node.replication.feeds().permit = [](auto&, bool) { return false; };
                  });
                }));
}

}  // namespace
}  // namespace redoubt::sim
