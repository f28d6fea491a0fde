#include "clusterd/storage/object_store.h"

#include <cstdlib>

#include "clusterd/storage/directory_store.h"
#include "clusterd/storage/s3_store.h"
#include "common/base/text.h"

namespace redoubt::clusterd {

Result<std::unique_ptr<ObjectStore>> open_store(const Destination& destination) {
  const std::string location = to_lower(destination.location);
  if (location.starts_with("s3://")) {
    const auto variable = [](const char* name) {
      const char* value = std::getenv(name);
      return std::string(value == nullptr ? "" : value);
    };
    return s3_store(TRY(s3_settings(destination, variable)));
  }
  // A mistyped URL must not become a folder on this host, where nobody would look for the backups.
  if (location.empty() || location.starts_with("s3:") || location.find("://") != std::string::npos)
    return error("backup-to: give a directory or s3://BUCKET/PREFIX; a service's URL goes in backup-endpoint");
  if (!destination.endpoint.empty())
    return error("backup-endpoint needs backup-to s3://BUCKET/PREFIX, but {} is a directory", destination.location);
  return directory_store(destination.location);
}

}  // namespace redoubt::clusterd
