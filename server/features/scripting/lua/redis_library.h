// The `redis` table, as running scripts and loading libraries see it.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "server/features/scripting/lua/interpreter.h"
#include "server/features/scripting/lua/sandbox.h"

namespace redoubt::server::lua {

// What the code that is running has been lent.
struct Session {
  lua_State* main = nullptr;
  Host* host = nullptr;  // While a script runs.
  resp::Protocol protocol = resp::Protocol::kResp2;
  std::vector<Function>* registered = nullptr;  // While a library loads.
  std::optional<Deadline> load_deadline;
  std::optional<std::int64_t> room;  // What the code may still allocate.
  bool ran_out_of_room = false;

  // A command's words, and room for those that were numbers. Kept so that a call allocates nothing.
  std::vector<std::string_view> words;
  std::vector<std::array<char, 32>> numbers;
};

// The session rides as the allocator's context, which every coroutine of the state shares.
void attach_session(lua_State* lua, Session& session);
Session& session_of(lua_State* lua);
// For a buffer outside Lua's heap: `most`, or what the running code may still allocate if that is less.
std::size_t room_up_to(lua_State* lua, std::size_t most);

void push_redis_for_running(lua_State* lua, Interpreter::Kind kind);
void push_redis_for_loading(lua_State* lua);

// Throws {err = message}.
int raise(lua_State* lua, std::string_view message);

}  // namespace redoubt::server::lua
