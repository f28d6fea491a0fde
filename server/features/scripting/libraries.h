// The function libraries. It is a value: to change several at once, change a copy and keep it if all went well.
// Library names are case-sensitive. Function names are not, and are unique across libraries.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <map>
#include <memory>

#include "server/features/scripting/lua/interpreter.h"

namespace redoubt::server::scripting {

struct Library {
  std::shared_ptr<lua::Interpreter> interpreter;  // First, so that it outlives the functions.
  std::string name;
  std::string text;
  std::vector<lua::Function> functions;
};

class Libraries {
 public:
  using ByName = std::map<std::string, std::shared_ptr<const Library>, std::less<>>;
  struct Found {
    const Library* library;
    const lua::Function* function;
  };

  // Changes nothing if it fails.
  Result<const Library*> load(std::string_view text, bool replace, std::optional<lua::Deadline> deadline);
  Status add(std::shared_ptr<const Library> library, bool replace);
  bool remove(std::string_view name);
  // No libraries, and the same interpreter.
  Libraries emptied() const { return Libraries(interpreter_); }

  Libraries() : Libraries(std::make_shared<lua::Interpreter>(lua::Interpreter::Kind::kFunctions)) {}

  const ByName& all() const { return by_name_; }
  std::optional<Found> find_function(std::string_view name) const;
  std::size_t function_count() const { return functions_.size(); }
  std::vector<std::string> texts() const;
  std::size_t memory_usage() const;  // Besides the interpreter's.
  lua::Interpreter& interpreter() const { return *interpreter_; }

 private:
  explicit Libraries(std::shared_ptr<lua::Interpreter> interpreter) : interpreter_(std::move(interpreter)) {}

  std::shared_ptr<lua::Interpreter> interpreter_;
  ByName by_name_;
  absl::flat_hash_map<std::string, Found> functions_;  // By lower-case name.
};

}  // namespace redoubt::server::scripting
