// What an S3 service answers, given to each of the parsers.
#include "clusterd/storage/s3_replies.h"

#include "tests/fuzz/target.h"

namespace redoubt::fuzz {

std::vector<std::string> seeds() {
  return {"<Error><Code>NoSuchKey</Code><Message>a &amp; b</Message><Region>eu-west-1</Region></Error>",
          ("<ListBucketResult><IsTruncated>true</IsTruncated><NextContinuationToken>t</NextContinuationToken>"
           "<Contents><Key>a/b</Key><ETag>&#34;1&#34;</ETag><LastModified>2009-10-12T17:50:30.123Z</LastModified>"
           "</Contents></ListBucketResult>"),
          ("<ListMultipartUploadsResult><Upload><Key>a</Key><UploadId>1</UploadId>"
           "<Initiated>2009-10-12T17:50:30Z</Initiated></Upload></ListMultipartUploadsResult>"),
          "<InitiateMultipartUploadResult><UploadId>1</UploadId></InitiateMultipartUploadResult>",
          " <?xml version=\"1.0\"?><CompleteMultipartUploadResult/>",
          "bytes 0-99/1234"};
}

bool run(std::string_view input) {
  using namespace clusterd::s3;
  const std::optional<Fault> fault = parse_fault(input);
  if (fault) REDOUBT_CHECK((fault->code + fault->message + fault->region).find('\n') == std::string::npos);
  const std::optional<ContentRange> range = parse_content_range(input);
  if (range) REDOUBT_CHECK(range->first < range->total);
  const Result<Page<UnfinishedUpload>> uploads = parse_uploads(input);
  if (uploads) {
    for (const UnfinishedUpload& upload : uploads->items) REDOUBT_CHECK(!upload.id.empty());
  }
  return fault || range || uploads || parse_objects(input) || parse_upload_id(input) || confirms_completion(input);
}

}  // namespace redoubt::fuzz
