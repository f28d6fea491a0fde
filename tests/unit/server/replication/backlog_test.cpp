#include "server/durability/replication/backlog.h"

#include <gtest/gtest.h>

#include <string>

#include "common/base/random.h"

namespace redoubt::server {
namespace {

std::string read_from(const Backlog& backlog, ReplOffset offset) {
  std::string bytes;
  while (offset != backlog.end()) {
    const std::string_view piece = backlog.read(offset);
    bytes += piece;
    offset = after(offset, piece.size());
  }
  return bytes;
}

TEST(Backlog, AgreesWithAStringUnderRandomAppendsAndDrops) {
  Random random(7);
  Backlog backlog;
  backlog.restart_at(ReplOffset{1000});
  std::string model;
  for (int step = 0; step < 300; ++step) {
    const std::size_t size = step % 7 == 0 ? Backlog::kBlockBytes : random.below(100'000);
    const std::string bytes = std::string(size, static_cast<char>(step)) + std::to_string(step);
    backlog.append(bytes);
    model += bytes;
    const std::size_t dropped = step % 11 == 0 ? model.size() : random.below(model.size());
    backlog.drop_before(after(backlog.begin(), dropped));
    model.erase(0, dropped);
    ASSERT_TRUE(read_from(backlog, backlog.begin()) == model) << "at step " << step;
    ASSERT_LE(backlog.memory(), model.size() + 3 * Backlog::kBlockBytes);
  }
}

TEST(Backlog, ContinuesAfterBeingEmptiedAtABlockBoundary) {
  Backlog backlog;
  backlog.append(std::string(Backlog::kBlockBytes, 'a'));
  backlog.drop_before(backlog.end());
  EXPECT_EQ(backlog.read(backlog.end()), "");
  backlog.append("next");
  EXPECT_EQ(backlog.read(backlog.begin()), "next");
}

TEST(History, IncludesItsParentOnlyUpToTheBranch) {
  History history{.id = "old"};
  history.branch("new", ReplOffset{100});
  const ReplOffset end{150};
  EXPECT_TRUE(history.includes("old", ReplOffset{100}, end));
  EXPECT_FALSE(history.includes("old", ReplOffset{101}, end));
  EXPECT_TRUE(history.includes("new", ReplOffset{150}, end));
  EXPECT_FALSE(history.includes("new", ReplOffset{151}, end));
  EXPECT_FALSE(history.includes("other", ReplOffset{0}, end));
  EXPECT_FALSE(History{.id = "only"}.includes("", ReplOffset{0}, end));
}

}  // namespace
}  // namespace redoubt::server
