// The settings of a destination. No test here makes a request.
#include <map>

#include "clusterd/storage/backup_keys.h"
#include "clusterd/storage/s3_store.h"
#include "tests/unit/clusterd/storage/support.h"

namespace redoubt::clusterd {
namespace {

Result<S3Settings> settings_for(const Destination& destination, std::map<std::string, std::string> variables = {}) {
  variables.insert({{"AWS_ACCESS_KEY_ID", "id"}, {"AWS_SECRET_ACCESS_KEY", "secret"}});
  return s3_settings(destination, [&](const char* name) { return variables[name]; });
}

TEST(S3Settings, NamesAmazonsHostByBucketAndRegion) {
  EXPECT_EQ(or_throw(settings_for({"s3://shop"})).bucket_url, "https://shop.s3.us-east-1.amazonaws.com");
  EXPECT_EQ(or_throw(settings_for({"s3://shop.eu"}, {{"AWS_DEFAULT_REGION", "eu-west-1"}})).bucket_url,
            "https://s3.eu-west-1.amazonaws.com/shop.eu");
  EXPECT_EQ(
      or_throw(settings_for({"s3://shop"}, {{"AWS_REGION", "cn-north-1"}, {"AWS_DEFAULT_REGION", "x"}})).bucket_url,
      "https://shop.s3.cn-north-1.amazonaws.com.cn");
}

TEST(S3Settings, TakesTheMostSpecificEndpoint) {
  std::map<std::string, std::string> variables{{"AWS_ENDPOINT_URL", "http://127.0.0.1:1"}};
  EXPECT_EQ(or_throw(settings_for({"s3://shop"}, variables)).bucket_url, "http://127.0.0.1:1/shop");
  variables["AWS_ENDPOINT_URL_S3"] = "http://127.0.0.1:2/";
  EXPECT_EQ(or_throw(settings_for({"s3://shop"}, variables)).bucket_url, "http://127.0.0.1:2/shop");
  EXPECT_EQ(or_throw(settings_for({"s3://shop", "https://[::1]:3"}, variables)).bucket_url, "https://[::1]:3/shop");
}

TEST(S3Settings, IgnoresSpareSlashesInThePrefix) {
  EXPECT_EQ(or_throw(settings_for({"s3://shop/"})).prefix, "");
  EXPECT_EQ(or_throw(settings_for({"s3://shop//a b//c+d/"})).prefix, "a b/c+d/");
}

TEST(S3Settings, NamesWhatIsWrong) {
  EXPECT_TRUE(fails_with(settings_for({"s3://"}), "s3://BUCKET"));
  EXPECT_TRUE(fails_with(settings_for({"s3://127.0.0.1:9000/shop"}), "backup-endpoint"));
  EXPECT_TRUE(fails_with(settings_for({"s3://shop/../other"}), "prefix"));
  EXPECT_TRUE(fails_with(settings_for({"s3://shop", "ftp://127.0.0.1"}), "backup-endpoint"));
  EXPECT_TRUE(fails_with(settings_for({"s3://shop", "http://me:secret@127.0.0.1"}), "backup-endpoint"));
  EXPECT_TRUE(fails_with(settings_for({"s3://shop"}, {{"AWS_SECRET_ACCESS_KEY", ""}}), "no credentials"));
  EXPECT_TRUE(fails_with(settings_for({"s3://shop"}, {{"AWS_REGION", "a.b/c"}}), "AWS_REGION"));
  EXPECT_TRUE(fails_with(settings_for({"s3://shop"}, {{"AWS_SESSION_TOKEN", "a\nb"}}), "one line"));
  EXPECT_TRUE(fails_with(settings_for({"s3://shop"}, {{"AWS_CA_BUNDLE", "tests/absent.pem"}}), "AWS_CA_BUNDLE"));
}

TEST(S3Parts, HoldTheLargestObjectThatS3Takes) {
  std::uint64_t total = 0;
  for (std::size_t sent = 0; sent < 10'000; ++sent) total += s3_part_size(sent);
  EXPECT_GT(total, std::uint64_t{5} << 40);
  EXPECT_GE(s3_part_size(0), std::size_t{5} << 20);
  EXPECT_LE(s3_part_size(9999), std::size_t{5} << 30);
}

TEST(OpenStore, TakesNoUrlForADirectory) {
  EXPECT_TRUE(fails_with(open_store({"https://127.0.0.1/shop"}), "backup-to"));
  EXPECT_TRUE(fails_with(open_store({"s3:/shop"}), "backup-to"));
  EXPECT_TRUE(fails_with(open_store({"backups", "http://127.0.0.1:1"}), "is a directory"));
}

TEST(BackupKeys, AFileFromWindowsReadsLikeACleanOne) {
  EXPECT_EQ(or_throw(parse_backup_keys("\xEF\xBB\xBFthe key of this year\r\n\r\n  the key of last year \r\n", "keys")),
            std::vector<std::string>({"the key of this year", "the key of last year"}));
}

TEST(BackupKeys, RefusesWhatCannotBeMeantAsAKey) {
  EXPECT_TRUE(fails_with(parse_backup_keys(" \r\n", "keys"), "keys is empty"));
  EXPECT_TRUE(fails_with(parse_backup_keys("0123456789abcdef\n0123456789abcde", "keys"), "line 2"));
  EXPECT_TRUE(fails_with(parse_backup_keys("# Rotated in January\n0123456789abcdef", "keys"), "comments"));
  EXPECT_TRUE(fails_with(parse_backup_keys(std::string(32, '\0'), "keys"), "UTF-8"));
}

}  // namespace
}  // namespace redoubt::clusterd
