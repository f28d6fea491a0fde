// A sentinel's journal alone, on the virtual disk.
#include "sentinel/daemon/journal.h"

#include <gtest/gtest.h>

#include "tests/sim/scripted.h"

namespace redoubt::sim {
namespace {

// Votes without pause, in records that span sectors, and remembers what it answered.
class Voter final : public Host {
 public:
  using Host::Host;

  std::uint64_t answered = 0;
  std::uint64_t loaded = 0;
  std::string failure;
  Millis pause{1};

 private:
  void boot(VirtualMachine& machine) override {
    const net::Machine parts = machine.machine();
    try {
      journal_ = new sentinel::Journal(parts.loop, parts.threads, parts.disk, parts.entropy, ".", "quorum",
                                       [this](const Result<std::uint64_t>& round) {
                                         round ? void(answered = *round) : void(failure = round.error().message);
                                       });
    } catch (const StartupError& refusal) {
      failure = refusal.what();
      return;
    }
    round_ = loaded = journal_->saved().promised.round;
    vote(*new net::Timer(parts.loop));
  }

  void vote(net::Timer& timer) {
    sentinel::State state;
    state.entries.put({.name = "key", .value = std::string(world_.random.below(6000), 'x')});
    const sentinel::JournalRecord record{.promised = sentinel::Ballot{.round = ++round_}, .value = whole(state)};
    journal_->append({world_.chance(0.7) ? round_ : 0, std::make_shared<sentinel::JournalRecord>(record)});
    timer.after(world_.up_to(pause), [this, &timer] { vote(timer); });
  }

  sentinel::Journal* journal_ = nullptr;
  std::uint64_t round_ = 0;
};

class JournalAlone : public testing::Test {
 protected:
  std::uint64_t inode() const { return voter.disk.status("sentinel.state").value_or(FileStatus()).inode; }
  bool is_drafting() const { return voter.disk.may_exist("sentinel.state.tmp"); }

  bool run_until(FunctionRef<bool()> done) {
    for (const Instant deadline = world.now() + Seconds(20); !done() && world.now() < deadline;) {
      world.run_for(Micros(50));
    }
    return done();
  }

  World& world = *new World(1, false);
  Voter& voter = *new Voter(world, *new VirtualNetwork(world), "voter");
};

TEST_F(JournalAlone, NoPowerCutLosesAnAnswerOrStopsTheStart) {
  for (int cut = 0; cut < 300; ++cut) {
    const std::uint64_t answered = voter.answered;
    voter.start();
    ASSERT_TRUE(run_until([&] { return voter.is_up(); }));
    ASSERT_EQ(voter.failure, "") << cut;
    ASSERT_GE(voter.loaded, answered) << cut;
    // Most cuts come during a compaction, or just after.
    if (world.chance(0.8)) {
      ASSERT_TRUE(run_until([&] { return is_drafting(); }));
    }
    world.run_for(world.up_to(Millis(8)));
    voter.cut_power();
  }
}

TEST_F(JournalAlone, VotesNeverChangeTheSizeOfAFile) {
  voter.start();
  std::map<std::uint64_t, std::uint64_t> sizes;
  ASSERT_TRUE(run_until([&] {
    if (const auto file = voter.disk.status("sentinel.state")) {
      EXPECT_EQ(sizes.emplace(file->inode, file->size).first->second, file->size);
    }
    return sizes.size() == 5;
  }));
}

TEST_F(JournalAlone, VotesGoOnWhileAFullDiskPutsOffCompaction) {
  voter.pause = Millis(100);
  voter.start();
  ASSERT_TRUE(run_until([&] { return voter.disk.image()["sentinel.state"].bytes.find('\0') + 1 > 170'000; }));
  const std::uint64_t first = inode();
  const std::uint64_t answered = voter.answered;
  voter.disk.full_until = world.now() + Seconds(20);
  ASSERT_TRUE(run_until([&] { return voter.disk.image()["sentinel.state"].bytes.find('\0') > 230'000; }));
  EXPECT_GT(voter.answered, answered);
  EXPECT_EQ(inode(), first);
  voter.disk.full_until = world.now();
  EXPECT_TRUE(run_until([&] { return inode() != first; }));
  EXPECT_EQ(voter.failure, "");
}

}  // namespace
}  // namespace redoubt::sim
