// Where a bucket is and how to sign for it, from the daemon's settings and the AWS_ variables.
#pragma once

#include <string>

#include "clusterd/storage/object_store.h"
#include "common/base/function_ref.h"

namespace redoubt::clusterd {

struct S3Settings {
  std::string location;
  std::string bucket;
  std::string prefix;      // Empty, or ends with a slash.
  std::string bucket_url;  // With no slash at its end.
  std::string region;
  std::string access_key;
  std::string secret_key;
  std::string session_token;
  std::string ca_bundle;
};

// `variable` gives an environment variable's value, which is empty if it is unset.
Result<S3Settings> s3_settings(const Destination& destination, FunctionRef<std::string(const char*)> variable);

}  // namespace redoubt::clusterd
