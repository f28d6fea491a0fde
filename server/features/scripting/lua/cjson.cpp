// The stock cjson, with a bound on its output, whose size it keeps in an int, and with Redis's
// decode_array_with_array_mt(). The library cannot tell [] from {}, so an empty array holds a marker inside it.
#include <algorithm>
#include <climits>
#include <cmath>
#include <cstdint>
#include <string>

#include "common/base/random.h"
#include "server/features/scripting/lua/redis_library.h"

extern "C" int luaopen_cjson(lua_State* lua);

namespace redoubt::server::lua {
namespace {

constexpr std::size_t kLongestJson = std::size_t{1} << 29;
constexpr const char* kArrayTag = "__is_cjson_array";
constexpr const char* kSparseSetting = "encode_sparse_array";
constexpr const char* kDepthSetting = "encode_max_depth";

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

std::string mark_empty_arrays(lua_State* lua, std::string_view json) {
  const std::size_t room = room_up_to(lua, kLongestJson);
  std::string marked;
  bool quoted = false;
  for (std::size_t at = 0; at < json.size(); ++at) {
    if (!quoted && json[at] == '[') {
      const std::size_t next = json.find_first_not_of(" \t\r\n", at + 1);
      if (next != json.npos && json[next] == ']') {
        marked += marked_array();
        if (marked.size() > room) luaL_error(lua, "JSON text is too long");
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
    push_text(lua, mark_empty_arrays(lua, text_at(lua, 1)));
    lua_replace(lua, 1);
  }
  if (lua_isstring(lua, 1) && lua_objlen(lua, 1) > kLongestJson) return luaL_error(lua, "JSON text is too long");
  const int results = call_guarded(lua);
  if (tagging) tag_arrays(lua);
  return results;
}

// Pushes the values of a setting, whose function is kept in that same environment, where no script can replace it.
void push_setting(lua_State* lua, const char* name, int values) {
  lua_getfenv(lua, lua_upvalueindex(1));
  lua_getfield(lua, -1, name);
  lua_remove(lua, -2);
  lua_call(lua, 0, values);
}

// The longest array that the library would fill out with nulls, given how many items it really has.
double longest_sparse_array(lua_State* lua, double items) {
  push_setting(lua, kSparseSetting, 3);
  const double ratio = lua_tonumber(lua, -2);
  const double always_allowed = lua_tonumber(lua, -1);
  lua_pop(lua, 3);
  return ratio > 0 ? std::max(items * ratio, always_allowed) : INT_MAX;
}

// In the library's words, which name the first level that is refused.
int refuse_nesting(lua_State* lua, lua_Integer deepest_reached) {
  push_setting(lua, kDepthSetting, 1);
  const auto level = static_cast<int>(std::min(lua_tointeger(lua, -1) + 1, deepest_reached));
  return luaL_error(lua, "Cannot serialise, excessive nesting (%d)", level);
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

  // Takes the value on top of the stack. Each level leaves room on the stack for the next to report an error.
  void visit(int depth) {
    count_scalar(-1);
    if (!lua_istable(lua_, -1)) return;
    if (!lua_checkstack(lua_, LUA_MINSTACK)) refuse_nesting(lua_, depth);
    double items = 0;
    double highest_index = 0;  // Infinite once a key shows that this is no array.
    for (lua_pushnil(lua_); lua_next(lua_, -2); lua_pop(lua_, 1), ++items) {
      const double key = lua_type(lua_, -2) == LUA_TNUMBER ? lua_tonumber(lua_, -2) : 0;
      const bool is_index = key >= 1 && std::trunc(key) == key;
      highest_index = is_index ? std::max(highest_index, std::min<double>(key, INT_MAX)) : INFINITY;
      count_scalar(-2);
      visit(depth + 1);
    }
    if (std::isfinite(highest_index) && highest_index > items) {
      const double length = std::min(highest_index, longest_sparse_array(lua_, items));
      count(std::string_view("null,").size() * static_cast<std::size_t>(length));
    }
    if (items == 0 && luaL_getmetafield(lua_, -1, kArrayTag)) {
      const bool is_array = lua_toboolean(lua_, -1);
      lua_pop(lua_, 1);
      if (is_array) mark();
    }
  }

 private:
  void count(std::size_t bytes) {
    size_ += bytes;
    if (size_ > room_) luaL_error(lua_, "Cannot serialise, the value is too large");
  }

  // The library reserves six bytes for each byte of a string.
  void count_scalar(int index) {
    const std::size_t length = lua_type(lua_, index) == LUA_TSTRING ? lua_objlen(lua_, index) : 0;
    count(16 + 6 * length);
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
  survey.visit(1);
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
  for (const char* setting : {kSparseSetting, kDepthSetting}) {
    lua_getfield(lua, -4, setting);
    lua_setfield(lua, -2, setting);
  }
  lua_setfenv(lua, -2);
  lua_pushcclosure(lua, decode_array_with_array_mt, 1);
  lua_setfield(lua, -3, "decode_array_with_array_mt");
  lua_pop(lua, 1);
}

}  // namespace redoubt::server::lua
