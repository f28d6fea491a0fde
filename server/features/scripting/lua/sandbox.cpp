#include "server/features/scripting/lua/sandbox.h"

#include <algorithm>
#include <array>
#include <climits>
#include <cstdint>
#include <cstdlib>
#include <ctime>
#include <string>

#include "common/base/check.h"
#include "server/features/scripting/lua/redis_library.h"

extern "C" int luaopen_bit(lua_State* lua);

namespace redoubt::server::lua {
namespace {

constexpr const char* kReadOnly = "Attempt to modify a readonly table";
// Lua's lexer counts in ints.
constexpr std::size_t kLongestSource = std::size_t{1} << 30;

// A view is an empty table whose metatable, which scripts cannot get, holds the real table under this key.
char real_table_key;

bool push_real_table(lua_State* lua, int index) {
  if (!lua_getmetatable(lua, index)) return false;
  lua_pushlightuserdata(lua, &real_table_key);
  lua_rawget(lua, -2);
  lua_remove(lua, -2);
  if (lua_istable(lua, -1)) return true;
  lua_pop(lua, 1);
  return false;
}

int refuse_assignment(lua_State* lua) { return luaL_error(lua, kReadOnly); }

int refuse_missing_key(lua_State* lua) {
  if (!lua_isstring(lua, 2)) return luaL_error(lua, "Script attempted to access a global that has no name");
  return luaL_error(lua, "Script attempted to access nonexistent global variable '%s'", lua_tostring(lua, 2));
}

// For the functions that write to a table without asking its metatable.
int guard_raw_write(lua_State* lua) {
  if (!push_real_table(lua, 1)) return call_guarded(lua);
  lua_pushstring(lua, kReadOnly);
  return lua_error(lua);
}

// For those that read likewise, and do not hand the table back.
int guard_raw_read(lua_State* lua) {
  if (push_real_table(lua, 1)) lua_replace(lua, 1);
  return call_guarded(lua);
}

int guard_getmetatable(lua_State* lua) {
  if (!push_real_table(lua, 1)) return call_guarded(lua);
  if (!lua_getmetatable(lua, -1)) return lua_pushnil(lua), 1;
  make_read_only(lua);
  return 1;
}

int pairs(lua_State* lua) {
  luaL_checktype(lua, 1, LUA_TTABLE);
  lua_pushvalue(lua, lua_upvalueindex(lua_getmetatable(lua, 1) ? 2 : 1));
  lua_pushvalue(lua, 1);
  lua_pushnil(lua);
  return 3;
}

// Scripts written before errors were tables expect pcall() to give a string.
int guard_pcall(lua_State* lua) {
  const int results = call_guarded(lua);
  if (results == 2 && !lua_toboolean(lua, 1) && lua_istable(lua, 2)) {
    lua_pushliteral(lua, "err");
    lua_rawget(lua, 2);
    lua_isstring(lua, -1) ? lua_replace(lua, 2) : lua_pop(lua, 1);
  }
  return results;
}

// The next three close holes in the stock libraries: two integer overflows and an unbounded recursion.
int guard_unpack(lua_State* lua) {
  luaL_checktype(lua, 1, LUA_TTABLE);
  const std::int64_t first = luaL_optint(lua, 2, 1);
  const std::int64_t last = luaL_opt(lua, luaL_checkint, 3, static_cast<int>(lua_objlen(lua, 1)));
  if (last - first >= LUAI_MAXCSTACK) return luaL_error(lua, "too many results to unpack");
  return call_guarded(lua);
}

int guard_tohex(lua_State* lua) {
  if (lua_isnumber(lua, 2)) {
    const lua_Number digits = lua_tonumber(lua, 2);
    lua_pushnumber(lua, digits >= -8 ? std::min<lua_Number>(digits, 8) : -8);
    lua_replace(lua, 2);
  }
  return call_guarded(lua);
}

int guard_pattern(lua_State* lua) {
  constexpr std::ptrdiff_t kDeepestMatch = 5000;
  if (lua_type(lua, 2) == LUA_TSTRING && lua_objlen(lua, 2) > kDeepestMatch) {
    const std::string_view pattern = text_at(lua, 2);
    const auto recurses = [](char c) { return c == '?' || c == '*' || c == '+' || c == '-'; };
    if (std::count_if(pattern.begin(), pattern.end(), recurses) > kDeepestMatch) {
      return luaL_error(lua, "pattern too complex");
    }
  }
  return call_guarded(lua);
}

int guard_find(lua_State* lua) {
  const bool plain = lua_toboolean(lua, 4);
  return plain ? call_guarded(lua) : guard_pattern(lua);
}

int return_loaded(lua_State* lua, std::string_view source, const char* chunk_name) {
  if (load_source(lua, source, chunk_name) == 0) return 1;
  lua_pushnil(lua);
  lua_insert(lua, -2);
  return 2;
}

int loadstring(lua_State* lua) {
  const std::string_view source = check_text(lua, 1);
  return return_loaded(lua, source, luaL_optstring(lua, 2, source.data()));
}

// Gathers the source first: Lua 5.1's parser is not safe against a reader that collects garbage.
int load(lua_State* lua) {
  luaL_checktype(lua, 1, LUA_TFUNCTION);
  const char* const chunk_name = luaL_optstring(lua, 2, "=(load)");
  const std::size_t room = room_up_to(lua, kLongestSource);
  std::string source;
  while (true) {
    lua_pushnil(lua);
    lua_pushvalue(lua, 1);
    if (lua_pcall(lua, 0, 1, 0) != 0) return 2;
    if (!lua_isnil(lua, -1) && !lua_isstring(lua, -1)) {
      lua_pop(lua, 1);
      lua_pushliteral(lua, "reader function must return a string");
      return 2;
    }
    if (text_at(lua, -1).empty()) break;
    if (source.size() + text_at(lua, -1).size() > room) {
      lua_pop(lua, 1);
      lua_pushliteral(lua, "chunk is too long");
      return 2;
    }
    source += text_at(lua, -1);
    lua_pop(lua, 2);
  }
  return return_loaded(lua, source, chunk_name);
}

int clock(lua_State* lua) {
  lua_pushnumber(lua, static_cast<lua_Number>(std::clock()) / CLOCKS_PER_SEC);
  return 1;
}

// rand48, as in Redis, so that a seed gives a script the same numbers on either.
using RandomState = std::array<unsigned short, 3>;

RandomState& random_state(lua_State* lua) {
  return *static_cast<RandomState*>(lua_touserdata(lua, lua_upvalueindex(1)));
}

int random(lua_State* lua) {
  const lua_Number fraction = static_cast<lua_Number>(nrand48(random_state(lua).data()) % INT32_MAX) / INT32_MAX;
  const int arguments = lua_gettop(lua);
  if (arguments > 2) return luaL_error(lua, "wrong number of arguments");
  if (arguments == 0) return lua_pushnumber(lua, fraction), 1;
  const std::int64_t least = arguments == 2 ? luaL_checkint(lua, 1) : 1;
  const std::int64_t most = luaL_checkint(lua, arguments);
  luaL_argcheck(lua, least <= most, arguments, "interval is empty");
  lua_pushinteger(lua, least + static_cast<std::int64_t>(fraction * static_cast<lua_Number>(most - least + 1)));
  return 1;
}

int randomseed(lua_State* lua) {
  const auto seed = static_cast<std::uint32_t>(luaL_checkint(lua, 1));
  random_state(lua) = {0x330e, static_cast<unsigned short>(seed), static_cast<unsigned short>(seed >> 16)};
  return 0;
}

void set_function(lua_State* lua, const char* name, lua_CFunction function, int upvalues = 0) {
  lua_pushcclosure(lua, function, upvalues);
  lua_setfield(lua, -2, name);
}

void push_library(lua_State* lua, lua_CFunction open, const char* name) {
  lua_pushcfunction(lua, open);
  lua_pushstring(lua, name);
  lua_call(lua, 1, 1);
}

void open_base(lua_State* lua) {
  push_library(lua, luaopen_base, "");
  for (const char* name : {"dofile", "loadfile", "print", "getfenv", "setfenv", "newproxy"}) {
    lua_pushnil(lua);
    lua_setfield(lua, -2, name);
  }
  set_function(lua, "load", load);
  set_function(lua, "loadstring", loadstring);
  lua_getfield(lua, -1, "next");
  lua_insert(lua, -2);
  for (const char* name : {"rawset", "setmetatable"}) guard_function(lua, name, guard_raw_write);
  for (const char* name : {"rawget", "next"}) guard_function(lua, name, guard_raw_read);
  guard_function(lua, "getmetatable", guard_getmetatable);
  guard_function(lua, "pcall", guard_pcall);
  guard_function(lua, "unpack", guard_unpack);
  // Only a table with a metatable can be a view, so pairs() spares the others the guarded next().
  lua_insert(lua, -2);
  lua_getfield(lua, -2, "next");
  set_function(lua, "pairs", pairs, 2);
}

void open_math(lua_State* lua) {
  push_library(lua, luaopen_math, LUA_MATHLIBNAME);
  *static_cast<RandomState*>(lua_newuserdata(lua, sizeof(RandomState))) = {0x330e, 0xabcd, 0x1234};
  lua_pushvalue(lua, -1);
  lua_pushcclosure(lua, random, 1);
  lua_setfield(lua, -3, "random");
  set_function(lua, "randomseed", randomseed, 1);
}

}  // namespace

void guard_function(lua_State* lua, const char* name, lua_CFunction guard) {
  lua_getfield(lua, -1, name);
  REDOUBT_CHECK(lua_iscfunction(lua, -1));
  if (lua_getupvalue(lua, -1, 1) == nullptr) lua_pushnil(lua);
  lua_insert(lua, -2);
  set_function(lua, name, guard, 2);
}

lua_State* open_sandbox() {
  lua_State* const lua = luaL_newstate();
  REDOUBT_CHECK(lua != nullptr);
  open_base(lua);
  open_math(lua);
  push_library(lua, luaopen_table, LUA_TABLIBNAME);
  for (const char* name : {"insert", "remove", "sort"}) guard_function(lua, name, guard_raw_write);
  push_library(lua, luaopen_string, LUA_STRLIBNAME);
  for (const char* name : {"match", "gmatch", "gfind", "gsub"}) guard_function(lua, name, guard_pattern);
  guard_function(lua, "find", guard_find);
  push_library(lua, luaopen_bit, "bit");
  guard_function(lua, "tohex", guard_tohex);
  lua_newtable(lua);
  set_function(lua, "clock", clock);
  lua_setglobal(lua, "os");
  push_cjson(lua);
  lua_setglobal(lua, "cjson");
  push_cmsgpack(lua);
  lua_setglobal(lua, "cmsgpack");
  push_struct(lua);
  lua_setglobal(lua, "struct");
  lua_settop(lua, 0);
  return lua;
}

void seal_sandbox(lua_State* lua) {
  lua_pushvalue(lua, LUA_GLOBALSINDEX);
  const int globals = lua_gettop(lua);
  forbid_missing_keys(lua);
  for (lua_pushnil(lua); lua_next(lua, globals); lua_settop(lua, globals + 1)) {
    if (!lua_istable(lua, -1)) continue;
    make_read_only(lua);
    lua_pushvalue(lua, -2);
    lua_insert(lua, -2);
    lua_rawset(lua, globals);
  }
  lua_getfield(lua, globals, "_G");
  lua_replace(lua, LUA_GLOBALSINDEX);

  // Methods of strings come straight from the real library; getmetatable("") shows only a view.
  lua_pushliteral(lua, "");
  lua_getmetatable(lua, -1);
  lua_newtable(lua);
  lua_getfield(lua, globals, LUA_STRLIBNAME);
  lua_setfield(lua, -2, "__index");
  make_read_only(lua);
  lua_setfield(lua, -2, "__metatable");
  lua_settop(lua, globals);
}

void make_read_only(lua_State* lua) {
  const int real = lua_gettop(lua);
  lua_newtable(lua);
  lua_createtable(lua, 0, 3);
  lua_pushvalue(lua, real);
  lua_setfield(lua, -2, "__index");
  set_function(lua, "__newindex", refuse_assignment);
  lua_pushlightuserdata(lua, &real_table_key);
  lua_pushvalue(lua, real);
  lua_rawset(lua, -3);
  lua_setmetatable(lua, -2);
  lua_replace(lua, real);
}

void forbid_missing_keys(lua_State* lua) {
  lua_newtable(lua);
  set_function(lua, "__index", refuse_missing_key);
  lua_setmetatable(lua, -2);
}

int load_source(lua_State* lua, std::string_view source, const char* chunk_name) {
  if (source.size() > kLongestSource) {
    lua_pushliteral(lua, "chunk is too long");
    return LUA_ERRSYNTAX;
  }
  if (!source.starts_with(LUA_SIGNATURE[0])) return luaL_loadbuffer(lua, source.data(), source.size(), chunk_name);
  // After a space, the byte that announces bytecode is only a syntax error.
  const char refused[] = {' ', LUA_SIGNATURE[0]};
  return luaL_loadbuffer(lua, refused, sizeof refused, chunk_name);
}

}  // namespace redoubt::server::lua
