#include "clusterd/storage/s3_replies.h"

#include <ctime>
#include <pugixml.hpp>
#include <sstream>

#include "common/base/split.h"
#include "common/base/text.h"

namespace redoubt::clusterd::s3 {

namespace {

constexpr std::size_t kLongestQuotation = 300;

// A null node unless the text is XML with that root.
pugi::xml_node load_root(pugi::xml_document& document, std::string_view xml, const char* root) {
  // A slow request is kept alive with spaces, which may come before the declaration.
  xml = trim(xml);
  if (!document.load_buffer(xml.data(), xml.size(), pugi::parse_default, pugi::encoding_utf8)) return {};
  return document.child(root);
}

Error not_s3() { return error("the answer is not that of an S3 service"); }

// Such as 2009-10-12T17:50:30.000Z.
Result<UnixMillis> parse_timestamp(const char* text) {
  std::tm fields{};
  const char* rest = ::strptime(text, "%Y-%m-%dT%H:%M:%S", &fields);
  if (rest == nullptr) return not_s3();
  std::int64_t millis = std::int64_t{::timegm(&fields)} * 1000;
  if (*rest == '.') {
    for (int weight = 100; *++rest >= '0' && *rest <= '9'; weight /= 10) millis += (*rest - '0') * weight;
  }
  return unix_millis(millis);
}

bool has_more_pages(pugi::xml_node root) { return root.child("IsTruncated").text().as_bool(); }

}  // namespace

std::optional<Fault> parse_fault(std::string_view xml) {
  pugi::xml_document document;
  const pugi::xml_node root = load_root(document, xml, "Error");
  if (!root) return std::nullopt;
  const auto field = [&](const char* name) {
    return escape_controls(std::string_view(root.child_value(name)).substr(0, kLongestQuotation));
  };
  return Fault{.code = field("Code"), .message = field("Message"), .region = field("Region")};
}

Result<Page<ObjectInfo>> parse_objects(std::string_view xml) {
  pugi::xml_document document;
  const pugi::xml_node root = load_root(document, xml, "ListBucketResult");
  if (!root) return not_s3();
  Page<ObjectInfo> page;
  for (const pugi::xml_node object : root.children("Contents")) {
    const UnixMillis modified = TRY(parse_timestamp(object.child_value("LastModified")));
    page.items.push_back({.name = object.child_value("Key"),
                          .version = fmt::format("{}-{}", object.child_value("ETag"), count_of(modified)),
                          .modified = modified});
  }
  if (has_more_pages(root)) {
    const std::string token = root.child_value("NextContinuationToken");
    if (token.empty()) return error("the service cut the list short, and does not support ListObjectsV2");
    page.next = {{"continuation-token", token}};
  }
  return page;
}

Result<Page<UnfinishedUpload>> parse_uploads(std::string_view xml) {
  pugi::xml_document document;
  const pugi::xml_node root = load_root(document, xml, "ListMultipartUploadsResult");
  if (!root) return not_s3();
  Page<UnfinishedUpload> page;
  for (const pugi::xml_node upload : root.children("Upload")) {
    // One of unknown age may be under way. One with no id would be aborted by a request that deletes the object.
    const Result<UnixMillis> began = parse_timestamp(upload.child_value("Initiated"));
    const std::string id = upload.child_value("UploadId");
    if (began && !id.empty()) page.items.push_back({.key = upload.child_value("Key"), .id = id, .began = *began});
  }
  if (has_more_pages(root)) {
    page.next = {{"key-marker", root.child_value("NextKeyMarker")},
                 {"upload-id-marker", root.child_value("NextUploadIdMarker")}};
  }
  return page;
}

Result<std::string> parse_upload_id(std::string_view xml) {
  pugi::xml_document document;
  std::string id = load_root(document, xml, "InitiateMultipartUploadResult").child_value("UploadId");
  if (id.empty()) return not_s3();
  return id;
}

bool confirms_completion(std::string_view xml) {
  pugi::xml_document document;
  return !load_root(document, xml, "CompleteMultipartUploadResult").empty();
}

// Such as "bytes 0-99/1234".
std::optional<ContentRange> parse_content_range(std::string_view header) {
  constexpr std::string_view kUnit = "bytes ";
  if (!header.starts_with(kUnit)) return std::nullopt;
  header.remove_prefix(kUnit.size());
  const std::optional<std::int64_t> first = parse_integer(split(header, '-').front());
  const std::optional<std::int64_t> total = parse_integer(split(header, '/').back());
  if (!first || !total || *first >= *total) return std::nullopt;
  return ContentRange{.first = static_cast<std::uint64_t>(*first), .total = static_cast<std::uint64_t>(*total)};
}

std::string list_of_parts(const std::vector<std::string>& etags) {
  pugi::xml_document document;
  pugi::xml_node root = document.append_child("CompleteMultipartUpload");
  root.append_attribute("xmlns") = "http://s3.amazonaws.com/doc/2006-03-01/";
  for (std::size_t i = 0; i < etags.size(); ++i) {
    pugi::xml_node part = root.append_child("Part");
    part.append_child("PartNumber").text() = i + 1;
    part.append_child("ETag").text() = etags[i].c_str();
  }
  std::ostringstream xml;
  document.save(xml, "", pugi::format_raw);
  return xml.str();
}

}  // namespace redoubt::clusterd::s3
