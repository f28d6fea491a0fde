#include "server/fleet/proxies/session_table.h"

#include <gtest/gtest.h>

namespace redoubt::server {
namespace {

// Each change is made on the primary, and its note applied on the replica.
class SessionRecords : public testing::Test {
 protected:
  static constexpr SessionId kId{'s'};

  SessionRecords() { EXPECT_TRUE(replica.apply(primary.open(kId, "ann"))); }

  void record(std::uint64_t first, std::initializer_list<std::string_view> replies) {
    ReplyLog log;
    for (const std::string_view reply : replies) log.add(first++, reply);
    EXPECT_TRUE(replica.apply(primary.record(*primary.find(kId), log)));
  }

  std::string resume(const Resumption& claim) const {
    const Status status = check_resumption(replica.find(kId).get(), claim);
    return status ? "resumed" : status.error().message;
  }

  SessionTable primary;
  SessionTable replica;
};

TEST_F(SessionRecords, OnlyItsOwnUserAndALaterLinkResumeASession) {
  EXPECT_EQ(resume({"ann", 2}), "resumed");
  EXPECT_EQ(resume({"bob", 2}), "ERR the group does not know the session");
  replica.find(kId)->link = 2;
  EXPECT_EQ(resume({"ann", 2}), "ERR a later link has resumed the session");
}

TEST_F(SessionRecords, AnAnsweredWriteThatIsNotOnRecordIsALoss) {
  record(1, {":1", ":2"});
  EXPECT_EQ(resume({.user = "ann", .link = 2, .last_write = 2, .answered = 4}), "resumed");
  EXPECT_EQ(resume({.user = "ann", .link = 2, .last_write = 3, .answered = 4}),
            "ERR the group has lost a write that was answered");
}

TEST_F(SessionRecords, EveryUnansweredReplyMustBeKept) {
  record(1, {":1", "", ":3"});
  EXPECT_EQ(resume({.user = "ann", .link = 2, .last_write = 1, .answered = 1}), "ERR the group has not kept a reply");
  EXPECT_EQ(resume({.user = "ann", .link = 2, .last_write = 2, .answered = 2}), "resumed");
  primary.forget_through(*primary.find(kId), 3);
  record(4, {":4"});
  EXPECT_EQ(resume({.user = "ann", .link = 2, .last_write = 2, .answered = 2}), "ERR the group has not kept a reply");
  EXPECT_EQ(replica.notes(), primary.notes());
  EXPECT_EQ(replica.reply_bytes(), 3U);
}

}  // namespace
}  // namespace redoubt::server
