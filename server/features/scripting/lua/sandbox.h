// A Lua 5.1 state that reaches nothing outside itself: no files, processes, modules, bytecode or debug library.
// - Scripts share it, so they see the globals and libraries through read-only views, and can leave nothing behind.
// - Lua is the C++ build: its errors are exceptions, so C functions may hold objects with destructors.
#pragma once

#include <lua.hpp>
#include <string_view>

namespace redoubt::server::lua {

// Opens the libraries. LUA_GLOBALSINDEX is still the real table, for the caller to add to before seal_sandbox().
lua_State* open_sandbox();
// Makes every global table, and the globals themselves, read-only. Leaves the real globals on the stack.
void seal_sandbox(lua_State* lua);

// Replaces the table on top of the stack with a read-only view of it.
void make_read_only(lua_State* lua);
// Makes reading a missing key of the table on top of the stack an error.
void forbid_missing_keys(lua_State* lua);

// As luaL_loadbuffer(), for source text only.
int load_source(lua_State* lua, std::string_view source, const char* chunk_name);

// Each leaves its table on the stack.
void push_cjson(lua_State* lua);
void push_cmsgpack(lua_State* lua);
void push_struct(lua_State* lua);

inline void push_text(lua_State* lua, std::string_view text) { lua_pushlstring(lua, text.data(), text.size()); }

// Empty unless the value is a string or a number.
inline std::string_view text_at(lua_State* lua, int index) {
  std::size_t size = 0;
  const char* const data = lua_tolstring(lua, index, &size);
  return {data, size};
}

inline std::string_view check_text(lua_State* lua, int argument) {
  luaL_checkstring(lua, argument);
  return text_at(lua, argument);
}

// Puts `guard` in place of the C function `name` in the table on top of the stack. The guard keeps the function's one
// upvalue, if any, and calls it with call_guarded() in the same frame, so its errors still name the script's line.
void guard_function(lua_State* lua, const char* name, lua_CFunction guard);
inline int call_guarded(lua_State* lua) { return lua_tocfunction(lua, lua_upvalueindex(2))(lua); }

}  // namespace redoubt::server::lua
