// Compiles and runs scripts in one sandbox. It knows the server only as a Host.
// Scripts and function libraries each have an interpreter of their own, as their globals differ.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "common/base/clock.h"
#include "common/base/result.h"
#include "common/resp/writer.h"
#include "server/features/scripting/lua/script_source.h"

struct lua_State;

namespace redoubt::server::lua {

// What a running script may ask of the server.
class Host {
 public:
  virtual ~Host() = default;

  // Runs a command. The encoded reply lasts until the next call.
  virtual std::string_view call(resp::Argv argv, resp::Protocol protocol) = 0;
  virtual Result<bool> is_permitted(resp::Argv argv) = 0;
  virtual void choose_replication(bool everywhere) = 0;
  // Called every so often while the script computes. A failure stops it, whatever it does to catch errors.
  virtual Status keep_running() = 0;
  // By how much the script may make the interpreter's memory grow.
  virtual std::optional<std::int64_t> memory_limit() const = 0;
};

// Compiled code. It must not outlive its interpreter.
class Callable {
 public:
  explicit Callable(lua_State* lua, lua_State* main);  // Pops the function from the thread `lua`.
  Callable(Callable&& other) noexcept : main_(std::exchange(other.main_, nullptr)), reference_(other.reference_) {}
  ~Callable();
  void push() const;

 private:
  lua_State* main_;
  int reference_;
};

struct Function {
  std::string name;
  std::optional<std::string> description;
  ScriptFlags flags;
  Callable code;
};

struct Deadline {
  const Clock* clock;
  Instant at;

  bool has_passed() const { return clock->now() > at; }
};

struct Session;

class Interpreter {
 public:
  enum class Kind { kScripts, kFunctions };

  explicit Interpreter(Kind kind);
  ~Interpreter();

  Result<Callable> compile_script(std::string_view code);
  // Runs a library's top level, which can do little but register functions.
  Result<std::vector<Function>> load_library(std::string_view code, std::optional<Deadline> deadline);

  // Writes the script's value to `out`, unless it is an error or the script fails. `name` is for messages.
  Status run(const Callable& code, std::string_view name, resp::Argv keys, resp::Argv arguments, Host& host,
             resp::Writer& out);

  std::size_t memory_usage() const;
  // Lua collects only as it allocates, so what a big script left would otherwise stay until others had run.
  void collect_some_garbage();

 private:
  void open();

  std::unique_ptr<Session> session_;
  lua_State* lua_ = nullptr;  // Opened for the first code, since many nodes never run any.
  Kind kind_;
  std::size_t live_bytes_ = 0;  // After the last of those collections.
  int cycles_due_ = 0;
};

}  // namespace redoubt::server::lua
