#include "clusterd/storage/s3_replies.h"

#include "tests/unit/clusterd/storage/support.h"

namespace redoubt::clusterd::s3 {
namespace {

TEST(S3Replies, APageGivesItsObjectsAndTheWayToTheNext) {
  const Page<ObjectInfo> page = or_throw(parse_objects(R"(<ListBucketResult>
      <IsTruncated>true</IsTruncated><NextContinuationToken>a+b=</NextContinuationToken>
      <Contents><Key>r&amp;d/a</Key><LastModified>2009-10-12T17:50:30.25Z</LastModified></Contents>
    </ListBucketResult>)"));
  ASSERT_EQ(page.items.size(), 1U);
  EXPECT_EQ(page.items[0].name, "r&d/a");
  EXPECT_EQ(count_of(page.items[0].modified), 1'255'369'830'250);
  EXPECT_EQ(page.next, Query({{"continuation-token", "a+b="}}));
}

TEST(S3Replies, APartialListIsNeverTakenForAWholeOne) {
  EXPECT_FALSE(parse_objects("<ListBucketResult><IsTruncated>true</IsTruncated></ListBucketResult>"));
  EXPECT_FALSE(parse_objects("<ListBucketResult><IsTruncated>false</IsTruncated>"));
  EXPECT_FALSE(parse_objects("<html></html>"));
  EXPECT_FALSE(parse_objects(""));
}

TEST(S3Replies, AnErrorAfterSpacesDoesNotConfirmAnUpload) {
  constexpr std::string_view kLate = " \n <?xml version=\"1.0\"?><Error><Code>InternalError</Code></Error>";
  EXPECT_EQ(parse_fault(kLate).value().code, "InternalError");
  EXPECT_FALSE(confirms_completion(kLate));
  EXPECT_FALSE(confirms_completion("   "));
  EXPECT_TRUE(confirms_completion("  <?xml version=\"1.0\"?><CompleteMultipartUploadResult/>"));
}

TEST(S3Replies, ARangeMustLieWithinAKnownSize) {
  const ContentRange range = parse_content_range("bytes 100-199/1234").value();
  EXPECT_EQ(range.first, 100U);
  EXPECT_EQ(range.total, 1234U);
  for (const char* header : {"", "bytes */10", "bytes 0-9/*", "bytes 10-19/10", "bytes -1-9/10"})
    EXPECT_FALSE(parse_content_range(header)) << header;
}

}  // namespace
}  // namespace redoubt::clusterd::s3
