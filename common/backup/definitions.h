// The function libraries and search indexes of a backup. They are data too, so a restore replaces none of its target's.
#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <string_view>

#include "common/resp/value.h"
#include "common/resp/writer.h"

namespace redoubt::backup {

// A primary that is being filled.
struct Server {
  std::string name;
  std::function<Result<resp::Value>(resp::Argv)> run;  // An error reply is a failure.

  Result<resp::Value> call(std::initializer_list<std::string_view> request) const { return run(resp::Argv(request)); }
};

class Definitions {
 public:
  static constexpr std::string_view kIndexField = "redoubt-index";
  static std::string library_name(std::string_view code);

  void add_library(std::string_view code) { libraries_[library_name(code)] = code; }
  void add_field(std::string_view name, std::string_view value);  // Any auxiliary field of an RDB file.

  // Fails if the server holds other code under one of the names.
  Status check_libraries(const Server& server) const;
  Status load_libraries(const Server& server) const;
  // A cluster passes each definition on to its other groups.
  Status create_indexes(const Server& server) const;

 private:
  std::map<std::string, std::string> libraries_;  // By name.
  std::set<std::string> indexes_;                 // Every file of a cluster has them all.
};

}  // namespace redoubt::backup
