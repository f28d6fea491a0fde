// The stock cjson, with a bound on its output, whose size it keeps in an int, and with Redis's
// decode_array_with_array_mt(). The library cannot tell [] from {}, so an empty array holds a marker inside it.
#include <cstdint>
#include <string>

#include "common/base/random.h"
#include "server/scripting/lua/redis_library.h"

extern "C" int luaopen_cjson(lua_State* lua);

namespace redoubt::server::lua {
namespace {

constexpr std::size_t kLongestJson = std::size_t{1} << 29;
constexpr const char* kArrayTag = "__is_cjson_array";

const std::string& marker() {
  static const std::string text = random_hex(32);
  return text;
}

const std::string& marked_array() {
  static const std::string text = "[\"" + marker() + "\"]";
  return text;
}

// Whether this instance tags arrays is kept in the environment of the library's configuration, its one upvalue.
bool tags_arrays(lua_State* lua) {
  lua_getfenv(lua, lua_upvalueindex(1));
  lua_rawgeti(lua, -1, 1);
  const bool enabled = lua_toboolean(lua, -1);
  lua_pop(lua, 2);
  return enabled;
}

int decode_array_with_array_mt(lua_State* lua) {
  luaL_argcheck(lua, lua_gettop(lua) <= 1, 2, "found too many arguments");
  if (!lua_isnoneornil(lua, 1)) {
    const char* const words[] = {"off", "on", nullptr};
    const int enabled = lua_isboolean(lua, 1) ? lua_toboolean(lua, 1) : luaL_checkoption(lua, 1, nullptr, words);
    lua_getfenv(lua, lua_upvalueindex(1));
    lua_pushboolean(lua, enabled);
    lua_rawseti(lua, -2, 1);
  }
  lua_pushboolean(lua, tags_arrays(lua));
  return 1;
}

std::string mark_empty_arrays(std::string_view json) {
  std::string marked;
  bool quoted = false;
  for (std::size_t at = 0; at < json.size(); ++at) {
    if (!quoted && json[at] == '[') {
      const std::size_t next = json.find_first_not_of(" \t\r\n", at + 1);
      if (next != json.npos && json[next] == ']') {
        marked += marked_array();
        at = next;
        continue;
      }
    }
    marked += json[at];
    if (json[at] == '"') quoted = !quoted;
    if (quoted && json[at] == '\\' && at + 1 < json.size()) marked += json[++at];
  }
  return marked;
}

// Only a decoded array has the key 1.
void tag_arrays(lua_State* lua) {
  if (!lua_istable(lua, -1)) return;
  luaL_checkstack(lua, 4, "JSON is nested too deeply");
  for (lua_pushnil(lua); lua_next(lua, -2); lua_pop(lua, 1)) tag_arrays(lua);
  lua_rawgeti(lua, -1, 1);
  const bool is_array = !lua_isnil(lua, -1);
  const bool is_empty = text_at(lua, -1) == marker();
  lua_pop(lua, 1);
  if (!is_array) return;
  if (is_empty) {
    lua_pushnil(lua);
    lua_rawseti(lua, -2, 1);
  }
  lua_createtable(lua, 0, 1);
  lua_pushboolean(lua, true);
  lua_setfield(lua, -2, kArrayTag);
  lua_setmetatable(lua, -2);
}

int decode(lua_State* lua) {
  const bool tagging = lua_gettop(lua) == 1 && lua_type(lua, 1) == LUA_TSTRING && tags_arrays(lua);
  if (tagging) {
    push_text(lua, mark_empty_arrays(text_at(lua, 1)));
    lua_replace(lua, 1);
  }
  if (lua_isstring(lua, 1) && lua_objlen(lua, 1) > kLongestJson) return luaL_error(lua, "JSON text is too long");
  const int results = call_guarded(lua);
  if (tagging) tag_arrays(lua);
  return results;
}

// Walks a value before it is encoded, to bound its size and mark its empty arrays. The marks last as long as it does.
class Survey {
 public:
  explicit Survey(lua_State* lua) : lua_(lua) {}
  Survey(const Survey&) = delete;
  ~Survey() {
    if (marked_ == 0) return;
    lua_rawgeti(lua_, LUA_REGISTRYINDEX, list_);
    for (int i = 1; i <= marked_; ++i) {
      lua_rawgeti(lua_, -1, i);
      lua_pushnil(lua_);
      lua_rawseti(lua_, -2, 1);
      lua_pop(lua_, 1);
    }
    lua_pop(lua_, 1);
    luaL_unref(lua_, LUA_REGISTRYINDEX, list_);
  }

  bool marked_any() const { return marked_ > 0; }

  // False if the value on top of the stack is nested too deeply, which the library then reports in its own words.
  bool visit() {
    count_scalar(-1);
    if (!lua_istable(lua_, -1)) return true;
    if (!lua_checkstack(lua_, 3)) return false;
    bool empty = true;
    for (lua_pushnil(lua_); lua_next(lua_, -2); lua_pop(lua_, 1)) {
      empty = false;
      count_scalar(-2);
      if (!visit()) return false;
    }
    if (empty && luaL_getmetafield(lua_, -1, kArrayTag)) {
      const bool is_array = lua_toboolean(lua_, -1);
      lua_pop(lua_, 1);
      if (is_array) mark();
    }
    return true;
  }

 private:
  // The library reserves six bytes for each byte of a string.
  void count_scalar(int index) {
    size_ += 16 + (lua_type(lua_, index) == LUA_TSTRING ? 6 * lua_objlen(lua_, index) : 0);
    if (size_ > room_) luaL_error(lua_, "Cannot serialise, the value is too large");
  }

  void mark() {
    if (marked_ == 0) {
      lua_newtable(lua_);
      list_ = luaL_ref(lua_, LUA_REGISTRYINDEX);
    }
    lua_rawgeti(lua_, LUA_REGISTRYINDEX, list_);
    lua_pushvalue(lua_, -2);
    lua_rawseti(lua_, -2, ++marked_);
    lua_pop(lua_, 1);
    push_text(lua_, marker());
    lua_rawseti(lua_, -2, 1);
  }

  lua_State* lua_;
  std::size_t room_ = room_up_to(lua_, 2 * kLongestJson);
  std::size_t size_ = 0;
  int marked_ = 0;
  int list_ = LUA_NOREF;
};

int encode(lua_State* lua) {
  if (lua_gettop(lua) != 1) return call_guarded(lua);
  Survey survey(lua);
  survey.visit();
  lua_settop(lua, 1);
  call_guarded(lua);
  if (survey.marked_any()) luaL_gsub(lua, lua_tostring(lua, -1), marked_array().c_str(), "[]");
  return 1;
}

int new_instance(lua_State* lua) {
  push_cjson(lua);
  return 1;
}

}  // namespace

void push_cjson(lua_State* lua) {
  lua_pushcfunction(lua, luaopen_cjson);
  lua_call(lua, 0, 1);
  guard_function(lua, "encode", encode);
  guard_function(lua, "decode", decode);
  lua_pushcfunction(lua, new_instance);
  lua_setfield(lua, -2, "new");

  lua_getfield(lua, -1, "decode");
  lua_getupvalue(lua, -1, 1);
  lua_newtable(lua);
  lua_setfenv(lua, -2);
  lua_pushcclosure(lua, decode_array_with_array_mt, 1);
  lua_setfield(lua, -3, "decode_array_with_array_mt");
  lua_pop(lua, 1);
}

}  // namespace redoubt::server::lua
