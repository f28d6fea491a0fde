// The compact hashes of Redis 8.10, which keep their values apart from a list of field names, called a template.
// A file gives each template once, before its keys, and they refer to it by an id. A DUMP payload holds its own.
// Redoubt has no such form, so each is read as an ordinary hash.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "common/base/result.h"
#include "common/rdb/format.h"

namespace redoubt::rdb {

class Reader;

class HashTemplates {
 public:
  using Names = std::vector<std::string>;

  Status read_template(Reader& in);  // What follows Opcode::kHashTemplate.
  // Reads a compact hash, and returns it encoded as a Type::kHash.
  Result<std::string> expand(Reader& in, Type type) const;

 private:
  Result<const Names*> find(std::uint64_t id) const;

  std::map<std::uint64_t, Names> by_id_;
};

}  // namespace redoubt::rdb
