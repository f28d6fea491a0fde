// The frame of an RDB file: its header, the records around the values, and its checksum.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "common/base/result.h"
#include "common/base/time.h"
#include "common/rdb/format.h"

namespace redoubt::rdb {

class Reader;
class Writer;

struct KeyHeader {
  std::uint64_t db = 0;
  std::string name;
  Type type = Type::kString;  // Always of a supported kind. A compact hash comes as a kHash.
  std::optional<UnixMillis> expiry;
};

class FileVisitor {
 public:
  virtual ~FileVisitor() = default;

  virtual Status on_key(const KeyHeader& key, Reader& value) = 0;  // Must read the value, or skip it.
  virtual Status on_function(std::string_view code) = 0;
  virtual void on_aux(std::string_view /*name*/, std::string_view /*value*/) {}
  // A module's state outside any key, which has been read past.
  virtual void on_module_state(std::string_view /*module*/) {}
  // Whether arrays and modules' keys are read past. Otherwise they are errors.
  virtual bool passes_foreign_keys() const { return false; }
};

bool starts_like_rdb(std::string_view bytes);

// Reads up to and including the checksum, and returns the version. Errors begin "at offset N".
Result<int> read_file(Reader& in, FileVisitor& visitor);

void write_header(Writer& out);
void write_aux(Writer& out, std::string_view name, std::string_view value);
void write_function(Writer& out, std::string_view code);
void write_database(Writer& out, std::uint64_t db, std::uint64_t keys, std::uint64_t expiring_keys);
// Ends the file and flushes. A checksum of zero tells readers that there is none.
Status write_end(Writer& out, bool with_checksum = true);

}  // namespace redoubt::rdb
