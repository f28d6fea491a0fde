// The envelope of DUMP and FUNCTION DUMP: a body, a two-byte RDB version, and the checksum of both.
#pragma once

#include <string>
#include <string_view>

#include "common/base/function_ref.h"
#include "common/base/result.h"
#include "common/rdb/format.h"

namespace redoubt::rdb {

class Writer;

struct Payload {
  std::string_view body;
  int version;
  bool has_checksum = true;  // Redis 8.10 leaves it out of some that it replicates.

  bool suits_every_replica() const { return version <= kNewestSharedVersion && has_checksum; }
};

// What `write` writes, to be sealed.
std::string encode(FunctionRef<void(Writer&)> write, bool compress = true);
std::string seal_payload(std::string body, int version = kWrittenVersion);
// The error is RESTORE's whole reply.
Result<Payload> open_payload(std::string_view bytes);

}  // namespace redoubt::rdb
