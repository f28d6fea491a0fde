// Reads one file of an AOF: an optional RDB snapshot, then commands and `#` annotations.
// A crash can leave the end of a file torn. That is told apart from damage, which is an error.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "common/base/disk.h"
#include "common/base/result.h"
#include "common/resp/writer.h"

namespace redoubt::rdb {
class Reader;
}

namespace redoubt::aof {

class Visitor {
 public:
  virtual ~Visitor() = default;

  virtual Status on_snapshot(rdb::Reader& in) = 0;  // Must read all of it.
  // A transaction's commands come without MULTI and EXEC, and only if it is whole.
  virtual Status on_command(resp::Argv argv) = 0;
  virtual void on_annotation(std::string_view /*text*/) {}
  virtual Status on_progress(std::uint64_t /*offset*/) { return {}; }  // About every 128 KB.
};

struct Extent {
  std::uint64_t whole_bytes = 0;  // Up to the end of the last whole command or transaction.
  std::uint64_t file_bytes = 0;

  bool torn() const { return whole_bytes < file_bytes; }
};

// Errors begin "at offset N".
Result<Extent> read(std::string_view bytes, Visitor& visitor);
// Errors begin with the path.
Result<Extent> read_file(Disk& disk, const std::string& path, Visitor& visitor);
Status cut_torn_tail(Disk& disk, const std::string& path, const Extent& extent);

}  // namespace redoubt::aof
