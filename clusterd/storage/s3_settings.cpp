#include "clusterd/storage/s3_settings.h"

#include <algorithm>

#include "clusterd/storage/object_name.h"
#include "common/base/files.h"
#include "common/base/split.h"
#include "common/base/text.h"
#include "common/http/client.h"

namespace redoubt::clusterd {

namespace {

bool has_controls(std::string_view text) {
  return std::ranges::any_of(text, [](unsigned char c) { return c < ' ' || c == 0x7f; });
}

Status read_bucket_and_prefix(S3Settings& settings) {
  const std::string_view path = std::string_view(settings.location).substr(std::string_view("s3://").size());
  settings.bucket = path.substr(0, path.find('/'));
  if (!is_object_name(settings.bucket))
    return error("backup-to: write s3://BUCKET or s3://BUCKET/PREFIX, and give a host and port as backup-endpoint");
  for (const std::string_view part : split(path.substr(settings.bucket.size()), '/')) {
    if (part == "." || part == ".." || has_controls(part))
      return error("backup-to: the prefix cannot contain {}", quote(part));
    if (!part.empty()) settings.prefix += std::string(part) + '/';
  }
  return {};
}

std::string amazon_url(const std::string& bucket, const std::string& region) {
  const std::string host = fmt::format("s3.{}.amazonaws.com{}", region, region.starts_with("cn-") ? ".cn" : "");
  // Amazon's certificate covers one label before the host, so a name with dots must go in the path.
  const bool is_label = bucket.find_first_of("._") == std::string::npos && bucket == to_lower(bucket);
  return is_label ? fmt::format("https://{}.{}", bucket, host) : fmt::format("https://{}/{}", host, bucket);
}

Result<std::string> endpoint_url(std::string_view setting, std::string_view endpoint, const std::string& bucket) {
  if (const Status usable = http::check_url(endpoint); !usable) return error("{}: {}", setting, usable.error().message);
  if (endpoint.find_first_of("@?#") != std::string_view::npos)
    return error("{}: the URL cannot have a user, a password or a query", setting);
  while (endpoint.ends_with('/')) endpoint.remove_suffix(1);
  return fmt::format("{}/{}", endpoint, bucket);
}

}  // namespace

Result<S3Settings> s3_settings(const Destination& destination, FunctionRef<std::string(const char*)> variable) {
  const auto value = [&](const char* name) { return std::string(trim(variable(name))); };
  S3Settings settings{.location = destination.location,
                      .region = value("AWS_REGION"),
                      .access_key = value("AWS_ACCESS_KEY_ID"),
                      .secret_key = value("AWS_SECRET_ACCESS_KEY"),
                      .session_token = value("AWS_SESSION_TOKEN"),
                      .ca_bundle = value("AWS_CA_BUNDLE")};
  TRY(read_bucket_and_prefix(settings));

  if (settings.region.empty()) settings.region = value("AWS_DEFAULT_REGION");
  if (settings.region.empty()) settings.region = "us-east-1";
  if (!is_object_name(settings.region) || settings.region.find_first_of("./") != std::string::npos)
    return error("AWS_REGION or AWS_DEFAULT_REGION: {} is not the name of a region", quote(settings.region));

  const std::pair<std::string_view, std::string> endpoints[] = {{"backup-endpoint", destination.endpoint},
                                                                {"AWS_ENDPOINT_URL_S3", value("AWS_ENDPOINT_URL_S3")},
                                                                {"AWS_ENDPOINT_URL", value("AWS_ENDPOINT_URL")}};
  const auto* given = std::ranges::find_if(endpoints, [](const auto& each) { return !each.second.empty(); });
  settings.bucket_url = given == std::end(endpoints) ? amazon_url(settings.bucket, settings.region)
                                                     : TRY(endpoint_url(given->first, given->second, settings.bucket));

  if (settings.access_key.empty() || settings.secret_key.empty())
    return error("backup-to: no credentials for {}: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY",
                 settings.location);
  if (has_controls(settings.access_key + settings.session_token))
    return error("AWS_ACCESS_KEY_ID and AWS_SESSION_TOKEN must each be one line of text");
  if (!settings.ca_bundle.empty()) {
    const Result<std::string> bundle = read_file(settings.ca_bundle);
    if (!bundle) return error("AWS_CA_BUNDLE: {}", bundle.error().message);
  }
  return settings;
}

}  // namespace redoubt::clusterd
