// The destination of backups: named objects, in a directory or at an S3 service.
// - Names are relative paths of letters, digits and . _ - /.
// - An object appears whole and durable, or not at all. Writing a name again replaces it.
// - Calls block, and any number of threads may make them. Passing faults are retried for a few seconds.
// - Errors name the object and the cause, and never hold a secret.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/result.h"
#include "common/base/time.h"
#include "common/rdb/reader.h"

namespace redoubt::clusterd {

struct ObjectInfo {
  std::string name;
  std::string version;  // Differs once the object has been replaced.
  UnixMillis modified;
};

// Holds at most one part in memory. Destroying it before finish() has succeeded leaves nothing behind.
class Upload {
 public:
  virtual ~Upload() = default;
  virtual Status write(std::string_view bytes) = 0;
  virtual Status finish() = 0;
};

class ObjectStore {
 public:
  virtual ~ObjectStore() = default;

  virtual const std::string& location() const = 0;  // As the operator gave it.
  virtual Status put(const std::string& name, std::string_view bytes) = 0;
  // Fails at once if the destination cannot be written.
  virtual Result<std::unique_ptr<Upload>> begin_upload(const std::string& name) = 0;
  // Reads in pieces of bounded size, at whatever pace. Fails with missing_object() if there is no such object.
  virtual Result<rdb::Source> open(const std::string& name) = 0;
  // All that is under the folder, at any depth, by name. `folder` ends with a slash. One that is absent is empty.
  virtual Result<std::vector<ObjectInfo>> list(const std::string& folder) = 0;
  virtual Status remove(const std::string& name) = 0;  // Succeeds if it is absent.
  // Frees what uploads under the folder left, if they began before this time and never ended.
  virtual Status clear_unfinished(const std::string& folder, UnixMillis before) = 0;
  // For shutting down: calls under way, and all later ones, fail promptly.
  virtual void interrupt() = 0;
};

// Errors that say the object itself is at fault, unlike those of a destination that cannot be reached.
inline Error missing_object(std::string_view name) { return error("object {} is missing", name); }
inline Error damaged_object(std::string_view name, std::string_view how) {
  return error("object {} is damaged: {}", name, how);
}
inline bool blames_object(const Error& failure) { return failure.message.starts_with("object "); }

struct Destination {
  std::string location;           // A directory, or s3://BUCKET/PREFIX. Empty for none.
  std::string endpoint;           // The URL of an S3 service other than Amazon's.
  std::vector<std::string> keys;  // The first encrypts, and any of them decrypts.
};

// Checks the settings and reads the AWS_ variables. It makes no request, and no directory.
Result<std::unique_ptr<ObjectStore>> open_store(const Destination& destination);

}  // namespace redoubt::clusterd
