// The function libraries of a backup. They are data too, so a restore replaces none that its target holds.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "common/os/blocking_client.h"

namespace redoubt::cli {

class Libraries {
 public:
  static std::string name_of(std::string_view code);

  void add(std::string_view code) { code_[name_of(code)] = code; }  // In place of an earlier one of its name.

  // Fails if the server holds other code under one of the names.
  Status check(os::BlockingClient& server) const;
  Status load(os::BlockingClient& server) const;

 private:
  std::map<std::string, std::string> code_;  // By name.
};

}  // namespace redoubt::cli
