#include "clusterd/storage/directory_store.h"

#include <sys/resource.h>

#include <csignal>
#include <filesystem>
#include <set>
#include <thread>

#include "common/base/files.h"
#include "tests/unit/clusterd/storage/support.h"

namespace redoubt::clusterd {
namespace {

namespace fs = std::filesystem;
using Names = std::vector<std::string>;

class DirectoryStoreTest : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_NE(::mkdtemp(scratch.data()), nullptr);
    root = scratch + "/new/backups/";
    store = directory_store(root);
  }
  void TearDown() override { fs::remove_all(scratch); }

  Names names(const std::string& folder) {
    Names found;
    for (const ObjectInfo& object : or_throw(store->list(folder))) found.push_back(object.name);
    return found;
  }

  std::string read(const std::string& name) {
    char room[100];
    return {room, or_throw(or_throw(store->open(name))(room))};
  }

  std::string scratch = testing::TempDir() + "store-XXXXXX";
  std::string root;
  std::unique_ptr<ObjectStore> store;
};

TEST_F(DirectoryStoreTest, MakesPrivateFoldersAtTheFirstWrite) {
  EXPECT_EQ(names("shop/"), Names());
  EXPECT_TRUE(fs::is_empty(scratch));
  ASSERT_TRUE(store->put("shop/1/a", "paid"));
  EXPECT_EQ(read("shop/1/a"), "paid");
  EXPECT_EQ(fs::status(root).permissions(), fs::perms(0700));
  EXPECT_EQ(fs::status(root + "shop/1").permissions(), fs::perms(0700));
  EXPECT_EQ(fs::status(root + "shop/1/a").permissions(), fs::perms(0600));
}

TEST_F(DirectoryStoreTest, ListsOneFolderAtAnyDepthInOrder) {
  for (const char* name : {"shop/b", "shop/a/2", "shop-2/a", "shop/a/1"}) ASSERT_TRUE(store->put(name, ""));
  ASSERT_TRUE(replace_file(root + "shop/not ours", ""));
  EXPECT_EQ(names("shop/"), Names({"shop/a/1", "shop/a/2", "shop/b"}));
  EXPECT_EQ(names("").size(), 4U);
}

TEST_F(DirectoryStoreTest, AnUploadIsUnseenUntilItIsFinished) {
  ASSERT_TRUE(store->put("shop/a", "old"));
  const std::unique_ptr<Upload> upload = or_throw(store->begin_upload("shop/a"));
  ASSERT_TRUE(upload->write("new"));
  EXPECT_EQ(names("shop/"), Names({"shop/a"}));
  EXPECT_EQ(read("shop/a"), "old");
  ASSERT_TRUE(upload->finish());
  EXPECT_EQ(read("shop/a"), "new");
}

TEST_F(DirectoryStoreTest, AnAbandonedUploadLeavesNothing) {
  ASSERT_TRUE(or_throw(store->begin_upload("shop/1/a"))->write("half"));
  EXPECT_TRUE(fs::is_empty(root));
}

TEST_F(DirectoryStoreTest, AFailedWriteNamesItsCauseAndLeavesNothing) {
  const std::unique_ptr<Upload> upload = or_throw(store->begin_upload("shop/a"));
  rlimit usual{};
  ASSERT_EQ(::getrlimit(RLIMIT_FSIZE, &usual), 0);
  const rlimit tight{.rlim_cur = 10, .rlim_max = usual.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  ::setrlimit(RLIMIT_FSIZE, &tight);
  const Status written = upload->write(std::string(100, 'x'));
  ::setrlimit(RLIMIT_FSIZE, &usual);
  std::signal(SIGXFSZ, handler);

  EXPECT_TRUE(fails_with(written, "shop/a: File too large"));
  EXPECT_TRUE(fails_with(upload->finish(), "shop/a: File too large"));
  EXPECT_TRUE(fs::is_empty(root));
}

TEST_F(DirectoryStoreTest, EachReplacementHasANewVersion) {
  std::set<std::string> versions;
  for (int i = 0; i < 20; ++i) {
    ASSERT_TRUE(store->put("shop/a", "same"));
    versions.insert(or_throw(store->list("shop/")).at(0).version);
  }
  EXPECT_EQ(versions.size(), 20U);
}

TEST_F(DirectoryStoreTest, RemovesAnObjectWithItsEmptyFolders) {
  ASSERT_TRUE(store->put("shop/1/a", "paid"));
  EXPECT_TRUE(store->remove("shop/1/a"));
  EXPECT_TRUE(store->remove("shop/1/a"));
  EXPECT_TRUE(fails_with(store->open("shop/1/a"), "object shop/1/a is missing"));
  EXPECT_TRUE(fs::is_empty(root));
}

TEST_F(DirectoryStoreTest, ClearsOnlyEarlierUploadsOfTheFolder) {
  const UnixMillis start = wall_now();
  ASSERT_TRUE(store->put("shop/kept", ""));
  const std::unique_ptr<Upload> recent = or_throw(store->begin_upload("shop/recent"));
  const std::unique_ptr<Upload> stale = or_throw(store->begin_upload("shop/1/stale"));
  const std::unique_ptr<Upload> other = or_throw(store->begin_upload("other/a"));
  ASSERT_TRUE(store->clear_unfinished("shop/", start - Seconds(60)));
  EXPECT_TRUE(recent->finish());
  ASSERT_TRUE(store->clear_unfinished("shop/", wall_now() + Seconds(60)));
  EXPECT_FALSE(fs::exists(root + "shop/1"));
  EXPECT_FALSE(stale->finish());
  EXPECT_TRUE(other->finish());
  EXPECT_EQ(names("shop/"), Names({"shop/kept", "shop/recent"}));
}

TEST_F(DirectoryStoreTest, ARootThatCannotBeReadIsNotAnEmptyOne) {
  ASSERT_TRUE(replace_file(scratch + "/new", "a file"));
  EXPECT_TRUE(fails_with(store->list("shop/"), "Not a directory"));
  EXPECT_TRUE(fails_with(store->begin_upload("shop/a"), "Not a directory"));
  EXPECT_TRUE(fails_with(store->open("shop/a"), "cannot read"));
}

TEST_F(DirectoryStoreTest, RefusesNamesThatLeaveTheRoot) {
  for (const std::string& name : Names{"", "../a", "shop/../../a", scratch + "/a", "shop//a", "shop/", "a b"}) {
    EXPECT_TRUE(fails_with(store->put(name, ""), "not a valid name")) << name;
    EXPECT_TRUE(fails_with(store->open(name), "not a valid name")) << name;
    EXPECT_TRUE(fails_with(store->remove(name), "not a valid name")) << name;
  }
  EXPECT_TRUE(fails_with(store->list("../"), "not a valid name"));
}

TEST_F(DirectoryStoreTest, ThreadsWriteListAndRemoveInOneFolder) {
  const auto churn = [&](const std::string& name) -> Status {
    for (int i = 0; i < 50; ++i) {
      TRY(store->put(name, "x"));
      TRY(store->list("shop/"));
      TRY(store->remove(name));
    }
    return {};
  };
  std::vector<std::thread> threads;
  for (const char* name : {"shop/1/a", "shop/1/b", "shop/2/a"}) {
    threads.emplace_back([&, name] {
      const Status outcome = churn(name);
      EXPECT_TRUE(outcome) << outcome.error().message;
    });
  }
  for (std::thread& thread : threads) thread.join();
  EXPECT_EQ(names("shop/"), Names());
}

TEST_F(DirectoryStoreTest, AnInterruptFailsTransfersUnderWayAndLaterCalls) {
  ASSERT_TRUE(store->put("shop/a", "paid"));
  const rdb::Source source = or_throw(store->open("shop/a"));
  const std::unique_ptr<Upload> upload = or_throw(store->begin_upload("shop/b"));
  store->interrupt();
  char room[4];
  EXPECT_TRUE(fails_with(source(room), "stopping"));
  EXPECT_TRUE(fails_with(upload->finish(), "stopping"));
  EXPECT_TRUE(fails_with(store->list("shop/"), "stopping"));
}

}  // namespace
}  // namespace redoubt::clusterd
