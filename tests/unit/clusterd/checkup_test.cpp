#include "clusterd/health/checkup.h"

#include <gtest/gtest.h>

namespace redoubt::clusterd {
namespace {

// Time stands still until advance(). It serves one alarm.
class SteppedScheduler final : public net::Scheduler {
 public:
  void advance(Millis time) {
    elapsed_ += time;
    if (task_ && deadline_ <= now()) std::exchange(task_, nullptr)();
  }

  std::chrono::steady_clock::time_point steady() const override { return Instant(elapsed_); }
  std::chrono::system_clock::time_point system() const override { return UnixMillis(elapsed_); }
  BootTime since_boot() const override { return {}; }
  void post(net::Task task, net::Urgency) override { task(); }
  std::unique_ptr<net::Alarm> make_alarm(net::Urgency) override { return std::make_unique<OnlyAlarm>(*this); }
  void poll() override {}
  void poll_urgent() override {}
  void sleep(Micros) override {}

 private:
  struct OnlyAlarm final : net::Alarm {
    explicit OnlyAlarm(SteppedScheduler& scheduler) : owner(scheduler) {}
    void set(Instant deadline, net::Task task) override {
      owner.deadline_ = deadline;
      owner.task_ = std::move(task);
    }
    void clear() override { owner.task_ = nullptr; }

    SteppedScheduler& owner;
  };

  Millis elapsed_{1};
  Instant deadline_{};
  net::Task task_;
};

class SharedCheckups : public testing::Test {
 protected:
  void add_groups(std::size_t count) {
    for (; count > 0; --count) {
      const std::string name = fmt::format("g{:05}", topology.groups.size());
      topology::Group group{.name = name, .epoch = topology::Epoch{1}};
      group.primary = group.nodes.emplace_back(topology::Node{{name}, {"run"}, {name, 6379}}).member();
      topology.groups.put(group);
    }
    checkups.note_change();
  }

  // The answer must know of every group that there is now.
  void ask() {
    checkups.read([this, known = topology.groups.size()](const Checkup& checkup) {
      EXPECT_GE(checkup.states.size(), known);
      ++answers;
    });
  }

  SteppedScheduler scheduler;
  topology::Topology topology;
  Observations observations;
  Histories histories;
  std::optional<std::string> stale;
  int passes = 0;
  int answers = 0;
  Checkups checkups{scheduler, [this] {
                      ++passes;
                      return FleetState{topology, observations, histories, stale};
                    }};
};

TEST_F(SharedCheckups, ASmallFleetIsAnsweredAtOnceAfterEachChange) {
  for (int change = 1; change <= 20; ++change) {
    add_groups(1);
    ask();
    EXPECT_EQ(answers, change);
  }
}

TEST_F(SharedCheckups, AQuietLargeFleetIsExaminedOnceASecond) {
  add_groups(5000);
  for (int step = 0; step < 200; ++step) {
    ask();
    scheduler.advance(Millis(10));
  }
  EXPECT_EQ(answers, 200);
  EXPECT_EQ(passes, 2);
}

TEST_F(SharedCheckups, AStormOfChangesCostsFivePassesASecondAndGivesNoOldAnswer) {
  add_groups(5000);
  for (int step = 0; step < 100; ++step) {
    add_groups(1);
    for (int console = 0; console < 10; ++console) ask();
    scheduler.advance(Millis(10));
  }
  EXPECT_EQ(passes, 5);
  scheduler.advance(Millis(250));
  EXPECT_EQ(answers, 1000);
}

}  // namespace
}  // namespace redoubt::clusterd
