#include "common/tunnel/multiplexer.h"

#include <gtest/gtest.h>

#include "tests/support/scripted_loop.h"

namespace redoubt::tunnel {
namespace {

using Cause = net::Disconnect::Cause;

class Multiplexing : public testing::Test {
 protected:
  struct FarEnd {
    std::unique_ptr<Channel> channel;
    std::string received;
    std::optional<Cause> end;
  };

  std::unique_ptr<Channel> open(const std::string& name) {
    std::unique_ptr<Channel> channel = near.open(name);
    channel->start({});
    carry();
    return channel;
  }

  void accept(std::unique_ptr<Channel> channel, std::string_view name) {
    FarEnd& end = ends[std::string(name)];
    end.channel = std::move(channel);
    end.channel->start({.on_data =
                            [&end] {
                              end.received += end.channel->input().view();
                              end.channel->input().consume(end.channel->input().size());
                            },
                        .on_close = [&end](const net::Disconnect& why) { end.end = why.cause; }});
  }

  // Until both sides are quiet.
  void carry() {
    for (bool moved = true; std::exchange(moved, false);) {
      for (const std::size_t side : {0U, 1U}) {
        loop.advance(Millis(1));
        scripted::Loop::Wire& from = *loop.wires[side];
        scripted::Loop::Wire& to = *loop.wires[1 - side];
        if (from.output.empty() || !to.open) continue;
        to.input.append(from.output.view());
        from.output.clear();
        to.handlers.on_data();
        moved = true;
      }
    }
  }

  scripted::Loop loop;
  std::map<std::string, FarEnd> ends;
  std::string failure;
  Multiplexer near{loop, loop.dial({}, {}, nullptr), {}};
  Multiplexer far{loop,
                  loop.dial({}, {}, nullptr),
                  {.on_open = [this](auto channel, auto name) { accept(std::move(channel), name); },
                   .on_close = [this](const net::Disconnect& why) { failure = why.message; }}};
};

TEST_F(Multiplexing, AChannelThatIsNotReadKeepsOneWindowAndHoldsUpNoOther) {
  const auto slow = open("slow");
  const auto quick = open("quick");
  std::string bytes;
  for (int i = 0; bytes.size() < 5 * Multiplexer::kWindowBytes; ++i) bytes += std::to_string(i);
  ends["slow"].channel->pause_reading();
  slow->write(bytes);
  quick->write(bytes);
  carry();
  EXPECT_TRUE(ends["quick"].received == bytes);
  EXPECT_EQ(ends["slow"].received, "");
  EXPECT_EQ(slow->queued(), bytes.size() - Multiplexer::kWindowBytes);
  ends["slow"].channel->resume_reading();
  carry();
  EXPECT_TRUE(ends["slow"].received == bytes);
}

TEST_F(Multiplexing, TheLastBytesArriveBeforeTheEndWhichSaysWhetherToTryAgain) {
  auto closed = open("closed");
  auto interrupted = open("interrupted");
  ends["closed"].channel->pause_reading();
  closed->write("last");
  closed.reset();
  interrupted->mark_interrupted();
  interrupted.reset();
  carry();
  EXPECT_EQ(ends["closed"].received, "last");
  EXPECT_EQ(ends["closed"].end, Cause::kClosed);
  EXPECT_EQ(ends["interrupted"].end, Cause::kFailed);
  EXPECT_EQ(far.channels(), 0U);
}

TEST_F(Multiplexing, APeerThatSendsPastItsWindowLosesTheLink) {
  const auto channel = open("a");
  ends["a"].channel->pause_reading();
  channel->write(std::string(Multiplexer::kWindowBytes, 'x'));
  loop.advance(Millis(1));
  ByteBuffer& sent = loop.wires[0]->output;
  sent.append(std::string(sent.view()));
  carry();
  EXPECT_EQ(failure, "a packet is malformed");
  EXPECT_EQ(ends["a"].end, Cause::kFailed);
}

}  // namespace
}  // namespace redoubt::tunnel
