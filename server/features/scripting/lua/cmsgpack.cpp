// MessagePack for scripts, with the interface and the choice of encodings of Redis's cmsgpack.
#include <bit>
#include <climits>
#include <cmath>
#include <cstdint>
#include <string>

#include "server/features/scripting/lua/redis_library.h"

namespace redoubt::server::lua {
namespace {

class Packer {
 public:
  explicit Packer(lua_State* lua) : lua_(lua) {}
  const std::string& bytes() const { return out_; }

  // Tables nested deeper than kMaxDepth, and so cycles, end in nil.
  void value(int index, int depth) {
    if (out_.size() > room_) luaL_error(lua_, "MessagePack output is too long");
    switch (lua_type(lua_, index)) {
      case LUA_TSTRING:
        return string(text_at(lua_, index));
      case LUA_TNUMBER:
        return number(lua_tonumber(lua_, index));
      case LUA_TBOOLEAN:
        return put(lua_toboolean(lua_, index) ? 0xc3 : 0xc2);
      case LUA_TTABLE:
        if (depth < kMaxDepth) return table(index, depth);
        [[fallthrough]];
      default:
        put(0xc0);
    }
  }

 private:
  static constexpr int kMaxDepth = 16;
  static constexpr std::size_t kLongest = std::size_t{1} << 30;

  void put(std::uint64_t tag, std::uint64_t payload = 0, int width = 0) {
    out_.push_back(static_cast<char>(tag));
    while (width-- > 0) out_.push_back(static_cast<char>(payload >> (8 * width)));
  }

  void string(std::string_view text) {
    const std::size_t size = text.size();
    if (size < 32) {
      put(0xa0 | size);
    } else {
      size <= 0xff ? put(0xd9, size, 1) : size <= 0xffff ? put(0xda, size, 2) : put(0xdb, size, 4);
    }
    out_ += text;
  }

  void number(double real) {
    if (real >= -0x1p63 && real < 0x1p63 && std::trunc(real) == real) return integer(static_cast<std::int64_t>(real));
    const auto narrow = static_cast<float>(real);
    if (narrow == real) return put(0xca, std::bit_cast<std::uint32_t>(narrow), 4);
    put(0xcb, std::bit_cast<std::uint64_t>(real), 8);
  }

  void integer(std::int64_t whole) {
    const auto raw = static_cast<std::uint64_t>(whole);
    if (whole >= -32 && whole <= 127) return put(raw);
    const int bits = whole >= 0 ? std::bit_width(raw) : std::bit_width(~raw) + 1;
    const unsigned width = std::bit_ceil(static_cast<unsigned>(bits + 7) / 8);
    put((whole >= 0 ? 0xcc : 0xd0) + std::countr_zero(width), raw, static_cast<int>(width));
  }

  void collection(std::size_t size, unsigned short_tag, unsigned long_tag) {
    size < 16 ? put(short_tag | size) : size <= 0xffff ? put(long_tag, size, 2) : put(long_tag + 1, size, 4);
  }

  void table(int index, int depth) {
    luaL_checkstack(lua_, 3, "MessagePack input is nested too deeply");
    const int top = lua_gettop(lua_);
    std::size_t size = 0;
    double highest_key = 0;
    for (lua_pushnil(lua_); lua_next(lua_, index); lua_pop(lua_, 1), ++size) {
      const double key = lua_type(lua_, -2) == LUA_TNUMBER ? lua_tonumber(lua_, -2) : 0;
      highest_key = key >= 1 && std::trunc(key) == key ? std::fmax(highest_key, key) : INFINITY;
    }
    if (highest_key == static_cast<double>(size)) {
      collection(size, 0x90, 0xdc);
      for (std::size_t i = 1; i <= size; ++i, lua_pop(lua_, 1)) {
        lua_rawgeti(lua_, index, static_cast<int>(i));
        value(top + 1, depth + 1);
      }
      return;
    }
    collection(size, 0x80, 0xde);
    for (lua_pushnil(lua_); lua_next(lua_, index); lua_pop(lua_, 1)) {
      value(top + 1, depth + 1);
      value(top + 2, depth + 1);
    }
  }

  lua_State* lua_;
  std::size_t room_ = room_up_to(lua_, kLongest);
  std::string out_;
};

class Unpacker {
 public:
  Unpacker(lua_State* lua, std::string_view input) : lua_(lua), rest_(input) {}
  std::size_t remaining() const { return rest_.size(); }

  void push_value(int depth) {
    luaL_checkstack(lua_, 2, "too many return values at once; use unpack_one or unpack_limit instead.");
    const auto tag = static_cast<unsigned>(take_unsigned(1));
    if (tag < 0x80 || tag >= 0xe0) return lua_pushnumber(lua_, static_cast<std::int8_t>(tag));
    if (tag < 0x90) return push_map(tag & 0xf, depth + 1);
    if (tag < 0xa0) return push_array(tag & 0xf, depth + 1);
    if (tag < 0xc0) return push_text(lua_, take(tag & 0x1f));
    if (tag == 0xc0) return lua_pushnil(lua_);
    if (tag == 0xc2 || tag == 0xc3) return lua_pushboolean(lua_, tag == 0xc3);
    if (tag == 0xca) return lua_pushnumber(lua_, std::bit_cast<float>(static_cast<std::uint32_t>(take_unsigned(4))));
    if (tag == 0xcb) return lua_pushnumber(lua_, std::bit_cast<double>(take_unsigned(8)));
    if (tag >= 0xcc && tag <= 0xd3) return push_integer(1 << (tag & 3), tag >= 0xd0);
    if (tag >= 0xd9 && tag <= 0xdb) return push_text(lua_, take(take_unsigned(1 << (tag - 0xd9))));
    if (tag >= 0xde) return push_map(take_unsigned(2 << (tag & 1)), depth + 1);
    if (tag >= 0xdc) return push_array(take_unsigned(2 << (tag & 1)), depth + 1);
    luaL_error(lua_, "Bad data format in input.");
  }

 private:
  static constexpr int kMaxDepth = 1000;

  std::string_view take(std::size_t size) {
    if (size > rest_.size()) luaL_error(lua_, "Missing bytes in input.");
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return taken;
  }

  std::uint64_t take_unsigned(int width) {
    std::uint64_t value = 0;
    for (const char byte : take(width)) value = value << 8 | static_cast<std::uint8_t>(byte);
    return value;
  }

  void push_integer(int width, bool is_signed) {
    const std::uint64_t raw = take_unsigned(width);
    const int spare = 64 - 8 * width;
    lua_pushnumber(lua_, is_signed ? static_cast<lua_Number>(static_cast<std::int64_t>(raw << spare) >> spare)
                                   : static_cast<lua_Number>(raw));
  }

  void push_table(int depth) {
    if (depth > kMaxDepth) luaL_error(lua_, "stack overflow (MessagePack nested deeper than %d levels)", kMaxDepth);
    lua_newtable(lua_);
  }

  void push_array(std::uint64_t size, int depth) {
    push_table(depth);
    for (std::uint64_t i = 1; i <= size; ++i) {
      push_value(depth);
      lua_rawseti(lua_, -2, static_cast<int>(i));
    }
  }

  void push_map(std::uint64_t size, int depth) {
    push_table(depth);
    while (size-- > 0) {
      push_value(depth);
      push_value(depth);
      lua_rawset(lua_, -3);
    }
  }

  lua_State* lua_;
  std::string_view rest_;
};

int pack(lua_State* lua) {
  const int values = lua_gettop(lua);
  luaL_argcheck(lua, values > 0, 0, "MessagePack pack needs input.");
  Packer packer(lua);
  for (int index = 1; index <= values; ++index) packer.value(index, 0);
  push_text(lua, packer.bytes());
  return 1;
}

// With a limit or an offset, the values follow the offset at which to go on, or -1 at the end.
int unpack_some(lua_State* lua, int limit, int offset) {
  const std::string_view input = check_text(lua, 1);
  if (limit < 0 || offset < 0) {
    return luaL_error(lua, "Invalid request to unpack with offset of %d and limit of %d.", offset, limit);
  }
  if (static_cast<std::size_t>(offset) > input.size()) {
    return luaL_error(lua, "Start offset %d greater than input length %d.", offset, static_cast<int>(input.size()));
  }
  const bool everything = limit == 0 && offset == 0;
  lua_settop(lua, 1);
  lua_pushnil(lua);
  Unpacker unpacker(lua, input.substr(offset));
  int values = 0;
  for (; unpacker.remaining() > 0 && (everything || values < limit); ++values) unpacker.push_value(0);
  if (everything) return values;
  lua_pushinteger(lua, unpacker.remaining() == 0 ? -1 : static_cast<lua_Integer>(input.size() - unpacker.remaining()));
  lua_replace(lua, 2);
  return values + 1;
}

int unpack(lua_State* lua) { return unpack_some(lua, 0, 0); }
int unpack_one(lua_State* lua) { return unpack_some(lua, 1, luaL_optint(lua, 2, 0)); }
int unpack_limit(lua_State* lua) { return unpack_some(lua, luaL_checkint(lua, 2), luaL_optint(lua, 3, 0)); }

}  // namespace

void push_cmsgpack(lua_State* lua) {
  constexpr luaL_Reg kFunctions[] = {
      {"pack", pack}, {"unpack", unpack}, {"unpack_one", unpack_one}, {"unpack_limit", unpack_limit}, {}};
  lua_newtable(lua);
  luaL_register(lua, nullptr, kFunctions);
}

}  // namespace redoubt::server::lua
