#include <gtest/gtest.h>

#include "common/aof/reader.h"

namespace redoubt::aof {
namespace {

using resp::encode_request;

struct Recorder : Visitor {
  Status on_snapshot(rdb::Reader&) override { return Error{"no snapshot was written"}; }
  Status on_command(resp::Argv argv) override {
    seen += argv[1];
    return {};
  }
  void on_annotation(std::string_view text) override { seen += text; }
  std::string seen;
};

// Each entry is one unit that a cut keeps or drops whole. Its keys and annotations spell the alphabet.
const std::vector<std::pair<std::string, std::string>> kEntries = {
    {encode_request({"SET", "a", "1234567890"}), "a"},
    {"#b\r\n", "ab"},
    {encode_request({"MULTI"}) + encode_request({"INCR", "c"}) + encode_request({"INCR", "d"}) +
         encode_request({"EXEC"}),
     "abcd"},
    {encode_request({"XADD", "e", "*", "", "\r\n"}), "abcde"},
};

std::string whole_log() {
  std::string log;
  for (const auto& [entry, seen] : kEntries) log += entry;
  return log;
}

TEST(AofReader, KeepsWholeTransactionsBeforeAnyCut) {
  const std::string log = whole_log();
  for (std::size_t size = 0; size <= log.size(); ++size) {
    std::size_t whole = 0;
    std::string wanted;
    for (const auto& [entry, seen] : kEntries) {
      if (whole + entry.size() > size) break;
      whole += entry.size();
      wanted = seen;
    }
    for (const std::size_t zeros : {0, 100}) {
      Recorder recorder;
      const Result<Extent> extent = read(log.substr(0, size) + std::string(zeros, '\0'), recorder);
      ASSERT_TRUE(extent) << size << ": " << extent.error().message;
      EXPECT_EQ(extent->whole_bytes, whole) << size;
      EXPECT_EQ(recorder.seen, wanted) << size;
    }
  }
}

TEST(AofReader, ReportsWhereDamageIs) {
  std::string log = whole_log();
  log[log.find("INCR") - 1] = '?';
  Recorder recorder;
  EXPECT_EQ(read(log, recorder).error().message, "at offset 56: the command here is damaged");
}

TEST(AofReader, DoesNotTakeADamagedLengthForACut) {
  std::string log = whole_log() + "#f\r\n";
  log.replace(log.find("$10"), 3, "$9000");
  Recorder recorder;
  EXPECT_EQ(read(log, recorder).error().message,
            "at offset 0: the command here has a length that runs over the commands after it");
}

}  // namespace
}  // namespace redoubt::aof
