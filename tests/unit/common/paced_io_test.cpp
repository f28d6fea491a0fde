#include "common/base/paced_io.h"

#include <gtest/gtest.h>
#include <unistd.h>

namespace redoubt {
namespace {

// Only counts.
class SlowFile final : public File {
 public:
  Result<std::size_t> write_some(std::string_view bytes) override {
    written += bytes.size();
    most_waiting = std::max(most_waiting, written - on_disk);
    most_unsynced = std::max(most_unsynced, written - synced);
    return bytes.size();
  }
  Status await_writeback(std::uint64_t end) override {
    on_disk = end;
    return writeback;
  }

  Result<std::size_t> read(std::span<char>) override { return error("write only"); }
  Status view(FunctionRef<Status(std::string_view)>) override { return error("write only"); }
  Status write_at(std::uint64_t, std::string_view) override { return error("append only"); }
  Status truncate(std::uint64_t) override { return error("append only"); }
  void rewind() override {}
  std::uint64_t size() const override { return written; }
  Status sync() override {
    synced = written;
    return await_writeback(written);
  }
  Status sync_data() override { return sync(); }
  void start_writeback(std::uint64_t) override {}
  bool is_abandoned() override { return false; }
  bool try_lock() override { return true; }
  int descriptor() const override { return -1; }

  std::uint64_t written = 0;
  std::uint64_t on_disk = 0;
  std::uint64_t most_waiting = 0;
  std::uint64_t synced = 0;
  std::uint64_t most_unsynced = 0;
  Status writeback;
};

TEST(PacedWriter, NeverGetsFarAheadOfTheDisk) {
  for (const std::size_t piece : {std::size_t{70'001}, std::size_t{5 * PacedWriter::kStepBytes + 1}}) {
    SlowFile file;
    PacedWriter paced(file);
    for (int count = 0; count < 200; ++count) ASSERT_TRUE(paced.write(std::string(piece, 'x')));
    EXPECT_EQ(file.written, 200 * piece);
    EXPECT_EQ(file.most_waiting, 2 * PacedWriter::kStepBytes);
    EXPECT_EQ(file.most_unsynced, PacedWriter::kSyncBytes);
  }
}

TEST(PacedWriter, ReportsAFailureThatTheFinalSyncWouldNot) {
  SlowFile file;
  file.writeback = error("I/O error");
  EXPECT_FALSE(PacedWriter(file).write(std::string(3 * PacedWriter::kStepBytes, 'x')));
}

class LargeFile : public testing::Test {
 protected:
  static constexpr std::uint64_t kSize = 3 * kFreeingStepBytes + 1;

  void SetUp() override { ASSERT_TRUE(file->truncate(kSize)); }
  void TearDown() override { std::ignore = disk.remove(path); }

  std::uint64_t size_once_shrunk() {
    shrink_if_abandoned(*file);
    return file->size();
  }

  Disk& disk = local_disk();
  const std::string path = fmt::format("{}redoubt-large-file-{}", testing::TempDir(), ::getpid());
  const std::unique_ptr<File> file = disk.open(path, O_WRONLY | O_CREAT).take();
};

TEST_F(LargeFile, IsLeftWholeWhileItHasAName) { EXPECT_EQ(size_once_shrunk(), kSize); }

TEST_F(LargeFile, ShrinksOnlyOnceItsLastReaderHasGone) {
  std::unique_ptr<File> reader = disk.open(path, O_RDONLY).take();
  ASSERT_TRUE(disk.remove(path));
  EXPECT_EQ(size_once_shrunk(), kSize);
  reader.reset();
  EXPECT_EQ(size_once_shrunk(), 1);
}

}  // namespace
}  // namespace redoubt
