#include "sentinel/daemon/key_file_format.h"

#include <gtest/gtest.h>

#include "sentinel/daemon/journal_format.h"

namespace redoubt::sentinel {
namespace {

std::string key_lines(WriteId write) {
  return key_file_line({.value = KeyValue{"key", write, "value"}}) +
         key_file_line({.key = KeyRegister{.name = "key", .learnt = KeyVote{{}, {}, false, {write}}}});
}

TEST(KeyFileFormat, DropsATornTailAndRefusesDamageAboveAMark) {
  const std::string synced = key_file_heading({"id"}) + key_lines(1) + sync_mark();
  const std::string whole = synced + key_lines(2);
  for (std::size_t at = whole.find('\n'); at < whole.size(); ++at) {
    std::string damaged = whole;
    damaged[at] = '\0';
    Result<KeyFileContents> contents = parse_key_file(damaged);
    ASSERT_EQ(contents.ok(), at >= synced.size() - sync_mark().size()) << at;
    if (contents) {
      EXPECT_EQ(contents->saved.keys["key"].state.learnt->write(), 1U) << at;
      EXPECT_LE(contents->end, at);
    }
  }
}

TEST(KeyFileFormat, RefusesAVoteWithoutItsValueAndANewerFormat) {
  const std::string lines = key_lines(1);
  EXPECT_FALSE(parse_key_file(key_file_heading({"id"}) + lines.substr(lines.find('\n') + 1)));
  EXPECT_EQ(parse_key_file("redoubt-sentinel-keys 2 id\n").error().message,
            "it is in format 2, and this release reads 1");
}

}  // namespace
}  // namespace redoubt::sentinel
