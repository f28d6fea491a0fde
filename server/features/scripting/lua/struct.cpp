// struct.pack(), unpack() and size(): C layouts described by a format string.
#include <algorithm>
#include <bit>
#include <climits>
#include <cstdint>
#include <string>

#include "server/features/scripting/lua/redis_library.h"

namespace redoubt::server::lua {
namespace {

constexpr std::size_t kLongestOutput = std::size_t{1} << 30;

struct Item {
  enum class Kind { kSigned, kUnsigned, kFloat, kPadding, kChars, kTerminated };
  Kind kind;
  std::size_t size;
};
using Kind = Item::Kind;

// Reads a format item by item, keeping the byte order and alignment in force.
class Format {
 public:
  explicit Format(lua_State* lua) : lua_(lua), at_(luaL_checkstring(lua, 1)) {}

  bool next(Item& item) {
    while (*at_ != '\0') {
      if (parse(*at_++, item)) return true;
    }
    return false;
  }

  std::size_t padding_before(const Item& item, std::size_t offset) const {
    if (item.size == 0 || item.kind == Kind::kChars) return 0;
    const std::size_t unit = std::min(item.size, alignment_);
    return (unit - (offset & (unit - 1))) & (unit - 1);
  }

  void append(std::string& out, std::uint64_t value, std::size_t size) const {
    for (std::size_t i = 0; i < size; ++i) {
      const std::size_t place = big_endian_ ? size - 1 - i : i;
      out.push_back(static_cast<char>(place < 8 ? value >> (8 * place) : 0));
    }
  }

  std::uint64_t read(std::string_view bytes) const {
    std::uint64_t value = 0;
    for (std::size_t i = 0; i < bytes.size(); ++i) {
      value = value << 8 | static_cast<std::uint8_t>(bytes[big_endian_ ? i : bytes.size() - 1 - i]);
    }
    return value;
  }

 private:
  static constexpr int kWidestInteger = 32;

  int number_or(int fallback) {
    if (*at_ < '0' || *at_ > '9') return fallback;
    std::int64_t number = 0;
    for (; *at_ >= '0' && *at_ <= '9'; ++at_) {
      number = number * 10 + (*at_ - '0');
      if (number > INT_MAX) luaL_error(lua_, "integral size overflow");
    }
    return static_cast<int>(number);
  }

  // False for an option that only changes a setting.
  bool parse(char option, Item& item) {
    const Kind integer = option >= 'a' ? Kind::kSigned : Kind::kUnsigned;
    const auto found = [&item](Kind kind, std::size_t size) { return item = {kind, size}, true; };
    switch (option) {
      case 'b':
      case 'B':
        return found(integer, 1);
      case 'h':
      case 'H':
        return found(integer, 2);
      case 'l':
      case 'L':
      case 'T':
        return found(integer, 8);
      case 'i':
      case 'I': {
        const int size = number_or(4);
        if (size > kWidestInteger)
          luaL_error(lua_, "integral size %d is larger than limit of %d", size, kWidestInteger);
        return found(integer, size);
      }
      case 'f':
        return found(Kind::kFloat, 4);
      case 'd':
        return found(Kind::kFloat, 8);
      case 'x':
        return found(Kind::kPadding, 1);
      case 'c':
        return found(Kind::kChars, number_or(1));
      case 's':
        return found(Kind::kTerminated, 0);
      case '<':
      case '>':
        big_endian_ = option == '>';
        return false;
      case '!':
        alignment_ = number_or(8);
        if (!std::has_single_bit(alignment_)) {
          luaL_error(lua_, "alignment %d is not a power of 2", static_cast<int>(alignment_));
        }
        return false;
      case ' ':
        return false;
      default:
        return luaL_argerror(lua_, 1, lua_pushfstring(lua_, "invalid format option '%c'", option));
    }
  }

  lua_State* lua_;
  const char* at_;
  bool big_endian_ = std::endian::native == std::endian::big;
  std::size_t alignment_ = 1;
};

std::uint64_t bits_of(const Item& item, double number) {
  if (item.kind == Kind::kFloat) {
    return item.size == 4 ? std::bit_cast<std::uint32_t>(static_cast<float>(number))
                          : std::bit_cast<std::uint64_t>(number);
  }
  if (number >= 0) return number < 0x1p64 ? static_cast<std::uint64_t>(number) : 0;
  return static_cast<std::uint64_t>(number >= -0x1p63 ? static_cast<std::int64_t>(number) : INT64_MIN);
}

double number_of(const Item& item, std::uint64_t bits) {
  if (item.kind == Kind::kFloat) {
    return item.size == 4 ? std::bit_cast<float>(static_cast<std::uint32_t>(bits)) : std::bit_cast<double>(bits);
  }
  if (item.kind == Kind::kUnsigned || item.size == 0) return static_cast<double>(bits);
  const std::size_t spare = 64 - 8 * std::min<std::size_t>(item.size, 8);
  return static_cast<double>(static_cast<std::int64_t>(bits << spare) >> spare);
}

int struct_pack(lua_State* lua) {
  const std::size_t room = room_up_to(lua, kLongestOutput);
  Format format(lua);
  lua_pushnil(lua);  // So that a missing argument is reported as nil, as in Redis.
  std::string out;
  int argument = 1;
  for (Item item{}; format.next(item);) {
    out.append(format.padding_before(item, out.size()), '\0');
    if (item.kind == Kind::kChars || item.kind == Kind::kTerminated) {
      const std::string_view text = check_text(lua, ++argument);
      luaL_argcheck(lua, text.size() >= item.size, argument + 1, "string too short");
      out += item.size == 0 ? text : text.substr(0, item.size);
    } else if (item.kind != Kind::kPadding) {
      format.append(out, bits_of(item, luaL_checknumber(lua, ++argument)), item.size);
    }
    if (item.kind == Kind::kPadding || item.kind == Kind::kTerminated) out.push_back('\0');
    if (out.size() > room) return luaL_error(lua, "packed output is too long");
  }
  push_text(lua, out);
  return 1;
}

int struct_unpack(lua_State* lua) {
  Format format(lua);
  const std::string_view data = check_text(lua, 2);
  const lua_Integer start = luaL_optinteger(lua, 3, 1);
  luaL_argcheck(lua, start != 0, 3, "offset must be 1 or greater");
  std::size_t offset = static_cast<std::size_t>(start) - 1;
  const auto take = [&](std::size_t size) {
    luaL_argcheck(lua, size <= data.size() && offset <= data.size() - size, 2, "data string too short");
    offset += size;
    return data.substr(offset - size, size);
  };
  const int base = lua_gettop(lua);
  for (Item item{}; format.next(item);) {
    take(format.padding_before(item, offset));
    luaL_checkstack(lua, 2, "too many results");
    if (item.kind == Kind::kPadding) {
      take(1);
    } else if (item.kind == Kind::kTerminated) {
      const std::size_t end = data.find('\0', offset);
      if (end == data.npos) return luaL_error(lua, "unfinished string in data");
      push_text(lua, take(end - offset));
      take(1);
    } else if (item.kind != Kind::kChars) {
      lua_pushnumber(lua, number_of(item, format.read(take(item.size))));
    } else if (item.size > 0) {
      push_text(lua, take(item.size));
    } else {
      if (lua_gettop(lua) == base || !lua_isnumber(lua, -1))
        return luaL_error(lua, "format 'c0' needs a previous size");
      const std::uint64_t size = bits_of({Kind::kUnsigned, 8}, lua_tonumber(lua, -1));
      lua_pop(lua, 1);
      push_text(lua, take(size));
    }
  }
  lua_pushinteger(lua, static_cast<lua_Integer>(offset + 1));
  return lua_gettop(lua) - base;
}

int size(lua_State* lua) {
  Format format(lua);
  std::size_t total = 0;
  for (Item item{}; format.next(item); total += format.padding_before(item, total) + item.size) {
    luaL_argcheck(lua, item.kind != Kind::kTerminated, 1, "option 's' has no fixed size");
    luaL_argcheck(lua, item.kind != Kind::kChars || item.size > 0, 1, "option 'c0' has no fixed size");
  }
  lua_pushinteger(lua, static_cast<lua_Integer>(total));
  return 1;
}

}  // namespace

void push_struct(lua_State* lua) {
  constexpr luaL_Reg kFunctions[] = {{"pack", struct_pack}, {"unpack", struct_unpack}, {"size", size}, {}};
  lua_newtable(lua);
  luaL_register(lua, nullptr, kFunctions);
}

}  // namespace redoubt::server::lua
