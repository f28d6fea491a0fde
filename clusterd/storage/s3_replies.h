// What an S3 service answers. None of it is trusted.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "clusterd/storage/object_store.h"

namespace redoubt::clusterd::s3 {

using Query = std::map<std::string, std::string>;  // Sorted, as the signature needs it.

struct Fault {
  std::string code;
  std::string message;
  std::string region;  // The bucket's, if the request was signed for another.
};

struct UnfinishedUpload {
  std::string key;
  std::string id;
  UnixMillis began;
};

template <typename Item>
struct Page {
  std::vector<Item> items;
  Query next;  // What asks for the next page. Empty on the last.
};

struct ContentRange {
  std::uint64_t first = 0;
  std::uint64_t total = 0;
};

std::optional<Fault> parse_fault(std::string_view xml);
Result<Page<ObjectInfo>> parse_objects(std::string_view xml);  // Names are whole keys.
Result<Page<UnfinishedUpload>> parse_uploads(std::string_view xml);
Result<std::string> parse_upload_id(std::string_view xml);
bool confirms_completion(std::string_view xml);
std::optional<ContentRange> parse_content_range(std::string_view header);

// The body of the request that completes an upload.
std::string list_of_parts(const std::vector<std::string>& etags);

}  // namespace redoubt::clusterd::s3
