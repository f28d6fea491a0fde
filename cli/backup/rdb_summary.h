// Reads RDB data through, checking every encoding, and counts what it holds.
#pragma once

#include <map>
#include <string>

#include "common/backup/definitions.h"
#include "common/rdb/file.h"

namespace redoubt::cli {

class RdbSummary final : public rdb::FileVisitor {
 public:
  Status on_key(const rdb::KeyHeader& key, rdb::Reader& value) override;
  Status on_function(std::string_view code) override;
  void on_aux(std::string_view name, std::string_view value) override { definitions.add_field(name, value); }
  void on_module_state(std::string_view module) override;

  std::string summary() const;  // "3 keys (2 string, 1 hash), 1 with an expiry"

  std::uint64_t keys = 0;
  std::uint64_t highest_db = 0;
  backup::Definitions definitions;

 private:
  std::map<rdb::Kind, std::uint64_t> kinds_;
  std::map<rdb::Type, std::uint64_t> own_types_;
  std::uint64_t expiring_ = 0;
  std::uint64_t functions_ = 0;
  std::string modules_;
};

bool has_expired(const rdb::KeyHeader& key);

// With progress shown as "<doing> <path>". Errors begin with the path.
Status visit_rdb_file(const std::string& path, std::string_view doing, rdb::FileVisitor& visitor);

}  // namespace redoubt::cli
