// Objects under a prefix of an S3 bucket.
#pragma once

#include <cstddef>
#include <memory>

#include "clusterd/storage/object_store.h"
#include "clusterd/storage/s3_settings.h"

namespace redoubt::clusterd {

Result<std::unique_ptr<ObjectStore>> s3_store(S3Settings settings);

// The size of the part that follows `sent` others. It doubles every 1,000, so that S3's 10,000 parts hold over 5 TB.
constexpr std::size_t s3_part_size(std::size_t sent) { return std::size_t{8} << (20 + sent / 1000); }

}  // namespace redoubt::clusterd
