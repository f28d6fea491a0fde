#include <fmt/ranges.h>
#include <gtest/gtest.h>

#include "proxy/commands/parts.h"
#include "proxy/commands/timeouts.h"

namespace redoubt::proxy {
namespace {

using Words = std::vector<std::string_view>;

Command command_named(std::string_view name) {
  const Catalog catalog({{.name = std::string(name), .arity = -1, .first_key = 1}});
  return *catalog.find(Words{name}).take();
}

std::string after(Millis spent, const Words& request) {
  return fmt::format("{}", fmt::join(arguments_of(with_time_left(command_named(request[0]), request, spent)), " "));
}

std::string merged(Merge merge, const Words& replies) {
  std::vector<PartReply> parts;
  for (const std::string_view reply : replies) parts.push_back({reply});
  Random random(1);
  return merge_replies(merge, parts, resp::Protocol::kResp2, random);
}

TEST(Timeouts, ABlockedRequestIsSentAgainWithWhatIsLeft) {
  EXPECT_EQ(after(Millis(1500), {"blpop", "k", "2"}), "blpop k 0.500");
  EXPECT_EQ(after(Millis(500), {"blmpop", "2", "1", "k", "LEFT"}), "blmpop 1.500 1 k LEFT");
  EXPECT_EQ(after(Millis(500), {"blmovem", "a", "b", "LEFT", "LEFT", "2", "COUNT", "3", "OBO"}),
            "blmovem a b LEFT LEFT 1.500 COUNT 3 OBO");
  EXPECT_EQ(after(Millis(40), {"xreadgroup", "GROUP", "block", "7", "BLOCK", "100", "STREAMS", "k", ">"}),
            "xreadgroup GROUP block 7 BLOCK 60 STREAMS k >");
}

TEST(Timeouts, OneThatHasRunOutNeverBecomesForEver) {
  EXPECT_EQ(after(Seconds(9), {"blpop", "k", "2"}), "blpop k 0.001");
  EXPECT_EQ(after(Seconds(9), {"wait", "1", "100"}), "wait 1 1");
}

TEST(Timeouts, ForEverAndBadOnesStay) {
  for (const std::string_view timeout : {"0", "-1", "soon", "1e30"}) {
    EXPECT_EQ(after(Seconds(1), {"blpop", "k", timeout}), fmt::format("blpop k {}", timeout));
  }
  EXPECT_FALSE(may_block(command_named("xread"), Words{"xread", "STREAMS", "block", "5"}));
}

TEST(Parts, ValuesComeBackInTheOrderOfTheirKeys) {
  const Words request{"mget", "{a}1", "{b}2", "{a}3", "{c}4", "{b}2"};
  const std::vector<SlotPart> parts = split_by_slot(command_named("mget"), request);
  ASSERT_EQ(parts.size(), 3U);
  // Each key is its own value.
  std::vector<std::string> replies;
  for (const SlotPart& part : parts) {
    const Words keys = arguments_of(part.request);
    for (const std::string_view key : std::span(keys).subspan(1)) EXPECT_EQ(slot_of(key), part.slot);
    replies.push_back(resp::encode_request(std::span(keys).subspan(1)));
  }
  std::vector<PartReply> answers;
  for (std::size_t i = 0; i < parts.size(); ++i) answers.push_back({replies[i], parts[i].positions});
  Random random(1);
  EXPECT_EQ(merge_replies(Merge::kByPosition, answers, resp::Protocol::kResp2, random),
            resp::encode_request(std::span(request).subspan(1)));
}

TEST(Parts, OneSlotIsNotSplitWhateverItsValues) {
  EXPECT_TRUE(split_by_slot(command_named("mset"), Words{"mset", "{a}1", "b", "{a}2", "c"}).empty());
}

TEST(Parts, AnErrorOutranksTheOtherRepliesButForAKill) {
  EXPECT_EQ(merged(Merge::kSum, {":1\r\n", ":2\r\n"}), ":3\r\n");
  EXPECT_EQ(merged(Merge::kSum, {":1\r\n", "-NOPERM no\r\n"}), "-NOPERM no\r\n");
  EXPECT_EQ(merged(Merge::kLeast, {"*2\r\n:1\r\n:0\r\n", "*2\r\n:1\r\n:1\r\n"}), "*2\r\n:1\r\n:0\r\n");
  EXPECT_EQ(merged(Merge::kBest, {"-NOTBUSY none\r\n", "+OK\r\n"}), "+OK\r\n");
  EXPECT_EQ(merged(Merge::kBest, {"-NOTBUSY none\r\n", "-UNKILLABLE wrote\r\n"}), "-UNKILLABLE wrote\r\n");
}

}  // namespace
}  // namespace redoubt::proxy
