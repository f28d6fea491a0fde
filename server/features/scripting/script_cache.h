// Compiled scripts, by SHA-1 and by text.
// A pinned script, which came by SCRIPT LOAD, stays until a flush. Of the others, only the most recently used are kept,
// so an application that writes its values into each script cannot fill memory.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <list>

#include "server/features/scripting/lua/interpreter.h"

namespace redoubt::server::scripting {

class ScriptCache {
 public:
  static constexpr std::size_t kMostUnpinned = 500;

  struct Script {
    std::string text;
    std::string sha;
    std::optional<lua::ScriptFlags> flags;
    lua::Callable code;
    bool pinned = false;
    bool shared = false;  // The replicas have been sent it.
  };
  // It lasts until the next add().
  using Handle = std::list<Script>::iterator;

  lua::Interpreter& interpreter() { return interpreter_; }

  std::optional<Handle> find(std::string_view sha) const;  // In either letter case.
  std::optional<Handle> find_text(std::string_view text) const;
  Result<Handle> add(std::string_view text);  // Or finds it.
  void touch(Handle script);
  void pin(Handle script);

  std::vector<std::string> texts() const;  // Of those pinned or shared.
  std::size_t size() const { return by_sha_.size(); }
  std::size_t memory_usage() const { return bytes_; }  // Besides the interpreter's.
  std::uint64_t evictions() const { return evictions_; }

 private:
  lua::Interpreter interpreter_{lua::Interpreter::Kind::kScripts};
  std::list<Script> pinned_;
  std::list<Script> unpinned_;  // The least recently used first.
  absl::flat_hash_map<std::string_view, Handle> by_sha_;
  absl::flat_hash_map<std::string_view, Handle> by_text_;
  std::size_t bytes_ = 0;
  std::uint64_t evictions_ = 0;
};

}  // namespace redoubt::server::scripting
