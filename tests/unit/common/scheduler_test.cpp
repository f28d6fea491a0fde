#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "common/os/asio_loop.h"

namespace redoubt::os {
namespace {

using net::Urgency;

class LongWork : public testing::Test {
 protected:
  // Lets urgent work in until `enough` has happened, then runs the loop until `all` has.
  void work(std::size_t enough, std::size_t all) {
    loop.post([&] {
      while (happened.size() < enough) loop.poll_urgent();
      loop.poll_urgent();
      happened.emplace_back("end");
    });
    while (happened.size() < all) loop.poll();
  }
  net::Task note(const char* what) {
    return [this, what] { happened.emplace_back(what); };
  }

  AsioLoop loop;
  std::vector<std::string> happened;
};

TEST_F(LongWork, OnlyUrgentTasksInterruptItAndTheOthersKeepTheirOrder) {
  loop.post([&] {
    loop.post(note("first"));
    loop.post(note("urgent"), Urgency::kUrgent);
    loop.post(note("second"));
  });
  work(1, 4);
  EXPECT_EQ(happened, (std::vector<std::string>{"urgent", "end", "first", "second"}));
}

TEST_F(LongWork, ItMayPostAnyNumberOfUrgentTasksItself) {
  constexpr std::size_t kTasks = 100;
  loop.post([&] {
    for (std::size_t posted = 1; posted <= kTasks; ++posted) {
      loop.post(note("urgent"), Urgency::kUrgent);
      loop.poll_urgent();
      EXPECT_EQ(happened.size(), posted);
    }
    loop.post([&] { loop.stop(); });
  });
  loop.run();
  EXPECT_EQ(happened.size(), kTasks);
}

TEST_F(LongWork, ATimerThatCameDueMeanwhileCanStillBeCancelled) {
  net::Timer kept(loop);
  net::Timer cancelled(loop);
  net::Timer urgent(loop, Urgency::kUrgent);
  loop.post([&] {
    cancelled.after(Micros(0), note("cancelled"));
    kept.after(Micros(1), note("kept"));
    urgent.after(Millis(2), [&] {
      cancelled.cancel();
      note("urgent")();
    });
  });
  work(1, 3);
  EXPECT_EQ(happened, (std::vector<std::string>{"urgent", "end", "kept"}));
}

TEST_F(LongWork, OnlyUrgentConnectionsAreServed) {
  std::vector<std::unique_ptr<net::Connection>> connections;
  std::vector<Descriptor> peers;
  loop.post([&] {
    for (const Urgency urgency : {Urgency::kOrdinary, Urgency::kUrgent}) {
      auto [ours, theirs] = socket_pair().take();
      ASSERT_TRUE(write_all(theirs.get(), "hello"));
      peers.push_back(std::move(theirs));
      connections.push_back(loop.adopt(std::move(ours)));
      connections.back()->start(
          {.on_data = note(urgency == Urgency::kUrgent ? "urgent" : "ordinary"), .urgency = urgency});
    }
  });
  work(1, 3);
  EXPECT_EQ(happened, (std::vector<std::string>{"urgent", "end", "ordinary"}));
}

TEST_F(LongWork, InputThatItMayBeReadingDoesNotMove) {
  auto [ours, theirs] = socket_pair().take();
  const std::unique_ptr<net::Connection> connection = loop.adopt(std::move(ours));
  ByteBuffer& input = connection->input();
  input.append(std::string(input.reserve(1024).size(), 'x'));
  const std::size_t waiting = input.size();
  ASSERT_TRUE(write_all(theirs.get(), "more"));
  loop.post([&] {
    const char* const before = input.data();
    connection->start({.urgency = Urgency::kUrgent});
    loop.poll_urgent();
    EXPECT_TRUE(input.data() == before);
  });
  while (input.size() == waiting) loop.poll();
  EXPECT_TRUE(input.view().ends_with("xmore"));
}

}  // namespace
}  // namespace redoubt::os
