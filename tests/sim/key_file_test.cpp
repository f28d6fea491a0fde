// A sentinel's file of keys, on the virtual disk.
#include "sentinel/daemon/key_file.h"

#include <gtest/gtest.h>

#include "sentinel/daemon/journal.h"
#include "tests/sim/scripted.h"

namespace redoubt::sim {
namespace {

// Writes batches without pause, and remembers which were answered. A value is made from the round that wrote it.
class KeyWriter final : public Host {
 public:
  using Host::Host;

  std::map<std::string, std::uint64_t> answered;  // The round of each key.
  sentinel::SavedKeys loaded;
  std::size_t refusals = 0;
  std::string failure;
  sentinel::Journal* journal = nullptr;

  static std::string value_at(std::uint64_t round) { return std::string(round * 7919 % 20'000, 'x'); }

 private:
  void boot(VirtualMachine& machine) override {
    const net::Machine parts = machine.machine();
    try {
      journal = new sentinel::Journal(parts.loop, parts.threads, parts.disk, parts.entropy, ".", "quorum",
                                      [](const Result<std::uint64_t>&) {});
      timer_ = new net::Timer(parts.loop);
      file_ = new sentinel::KeyFile(parts.loop, parts.threads, parts.disk, ".", journal->id(), [this](Status done) {
        done ? void(answered[name_] = round_) : void(++refusals);
        timer_->after(done ? Micros(1) : Micros(5000), [this] { write(); });
      });
    } catch (const StartupError& refusal) {
      failure = refusal.what();
      return;
    }
    loaded = file_->take_saved();
    write();
  }

  void write() {
    name_ = std::to_string(world_.random.below(4));
    const sentinel::KeyVote vote{{.round = ++round_}, {}, false, {round_}};
    file_->append({std::make_shared<std::vector<sentinel::KeyRecord>>(
        std::vector<sentinel::KeyRecord>{{.era = round_},
                                         {.value = sentinel::KeyValue{name_, round_, value_at(round_)}},
                                         {.key = sentinel::KeyRegister{.name = name_, .learnt = vote}}})});
  }

  sentinel::KeyFile* file_ = nullptr;
  net::Timer* timer_ = nullptr;
  std::string name_;
  std::uint64_t round_ = 0;
};

class KeyFileAlone : public testing::Test {
 protected:
  bool run_until(FunctionRef<bool()> done) {
    for (const Instant deadline = world.now() + Seconds(20); !done() && world.now() < deadline;) {
      world.run_for(Micros(50));
    }
    return done();
  }

  void start_and_check() {
    const std::map<std::string, std::uint64_t> answered = writer.answered;
    writer.loaded = {.era = ~0ULL};
    writer.start();
    ASSERT_TRUE(run_until([&] { return writer.loaded.era != ~0ULL || !writer.failure.empty(); }));
    ASSERT_EQ(writer.failure, "");
    for (const auto& [name, round] : answered) {
      const sentinel::SavedKeys::Key& key = writer.loaded.keys[name];
      ASSERT_TRUE(key.state.learnt);
      const std::uint64_t found = key.state.learnt->ballot.round;
      EXPECT_GE(std::min(found, writer.loaded.era), round);
      EXPECT_EQ(key.values.at(found), KeyWriter::value_at(found));
    }
  }

  std::uint64_t size_of(const std::string& path) const { return writer.disk.status(path).value_or(FileStatus()).size; }

  World& world = *new World(1, false);
  KeyWriter& writer = *new KeyWriter(world, *new VirtualNetwork(world), "writer");
};

TEST_F(KeyFileAlone, NoPowerCutOrFailedWriteLosesAnAnswerAndTheFileStaysSmall) {
  for (int cut = 0; cut < 150 && !HasFailure(); ++cut) {
    start_and_check();
    if (world.chance(0.3)) {
      (world.chance(0.5) ? writer.disk.full_until : writer.disk.failing_until) = world.now() + Millis(8);
      world.run_for(Millis(8));
    }
    if (world.chance(0.6)) {
      ASSERT_TRUE(run_until([&] { return writer.disk.may_exist("sentinel.keys.tmp"); }));
    }
    world.run_for(world.up_to(Millis(8)));
    EXPECT_LT(size_of("sentinel.keys"), 600'000U);
    writer.cut_power();
  }
  EXPECT_GT(writer.refusals, 10U);
}

TEST_F(KeyFileAlone, TheJournalTakesTheReserveFromAFullDiskAndTheKeysWaitUntilItIsBack) {
  start_and_check();
  ASSERT_TRUE(run_until([&] { return !writer.answered.empty(); }));
  ASSERT_GT(size_of("sentinel.reserve"), size_of("sentinel.state"));
  writer.disk.full_until = world.now() + Seconds(1);
  sentinel::State state;
  state.entries.put({.name = "filler", .value = std::string(220'000, 'x')});
  writer.journal->append(
      {1, std::make_shared<sentinel::JournalRecord>(sentinel::JournalRecord{.value = whole(state)})});
  ASSERT_TRUE(run_until([&] { return size_of("sentinel.reserve") == 0; }));
  const std::map<std::string, std::uint64_t> before = writer.answered;
  ASSERT_TRUE(run_until([&] { return writer.answered != before; }));
  EXPECT_GT(size_of("sentinel.reserve"), size_of("sentinel.state"));
}

}  // namespace
}  // namespace redoubt::sim
