#include "server/features/scripting/lua/conversion.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <string>

#include "common/base/text.h"

namespace redoubt::server::lua {
namespace {

// Replaces the value on top of the stack with {name = value}.
void wrap_in_field(lua_State* lua, const char* name) {
  lua_createtable(lua, 0, 1);
  lua_insert(lua, -2);
  lua_setfield(lua, -2, name);
}

void set_text(lua_State* lua, const char* name, std::string_view text) {
  push_text(lua, text);
  lua_setfield(lua, -2, name);
}

void push_pairs(lua_State* lua, std::string_view& encoded, std::int64_t count, bool is_set) {
  lua_createtable(lua, 0, static_cast<int>(count));
  for (; count > 0; --count) {
    push_reply(lua, encoded);
    is_set ? lua_pushboolean(lua, true) : push_reply(lua, encoded);
    lua_rawset(lua, -3);
  }
  wrap_in_field(lua, is_set ? "set" : "map");
}

// Pushes the field if it has this type.
bool push_field(lua_State* lua, std::string_view name, int type) {
  push_text(lua, name);
  lua_rawget(lua, -2);
  if (lua_type(lua, -1) == type) return true;
  lua_pop(lua, 1);
  return false;
}

std::string_view up_to_nul(std::string_view text) { return text.substr(0, text.find('\0')); }

class ReplyWriter {
 public:
  ReplyWriter(lua_State* lua, resp::Protocol dialect, std::size_t longest, resp::Writer& out)
      : lua_(lua), dialect_(dialect), longest_(longest), out_(out), start_(out.mark()) {}

  bool write() {
    value();
    if (!too_long()) return true;
    out_.rewind(start_);
    return false;
  }

 private:
  bool too_long() const { return out_.bytes_since(start_) > longest_; }

  void value() {
    switch (too_long() ? LUA_TNONE : lua_type(lua_, -1)) {
      case LUA_TNONE:
        break;
      case LUA_TSTRING:
        out_.bulk(text_at(lua_, -1));
        break;
      case LUA_TNUMBER: {
        const lua_Number number = lua_tonumber(lua_, -1);
        out_.integer(std::fabs(number) < 0x1p63 ? static_cast<std::int64_t>(number) : INT64_MIN);
        break;
      }
      case LUA_TBOOLEAN:
        if (dialect_ == resp::Protocol::kResp3) {
          out_.boolean(lua_toboolean(lua_, -1));
        } else {
          lua_toboolean(lua_, -1) ? out_.integer(1) : out_.null();
        }
        break;
      case LUA_TTABLE:
        if (!lua_checkstack(lua_, 4)) {
          out_.error("ERR reached lua stack limit");
        } else if (!tagged_scalar() && !verbatim() && !pairs("map") && !pairs("set")) {
          array();
        }
        break;
      default:
        out_.null();
    }
    lua_pop(lua_, 1);
  }

  bool tagged_scalar() {
    if (const auto failure = string_field(lua_, "err")) {
      out_.error(up_to_nul(*failure));
    } else if (const auto status = string_field(lua_, "ok")) {
      out_.simple(up_to_nul(*status));
    } else if (push_field(lua_, "double", LUA_TNUMBER)) {
      out_.number(lua_tonumber(lua_, -1));
      lua_pop(lua_, 1);
    } else if (const auto digits = string_field(lua_, "big_number")) {
      std::string line(*digits);
      std::ranges::replace_if(line, [](char c) { return c == '\r' || c == '\n'; }, ' ');
      out_.big_number(line);
    } else {
      return false;
    }
    return true;
  }

  bool verbatim() {
    if (!push_field(lua_, "verbatim_string", LUA_TTABLE)) return false;
    const auto format = string_field(lua_, "format");
    const auto text = string_field(lua_, "string");
    lua_pop(lua_, 1);
    if (!format || !text) return false;
    std::string three_letters(up_to_nul(*format));
    three_letters.resize(3, ' ');
    out_.verbatim(*text, three_letters);
    return true;
  }

  bool pairs(std::string_view kind) {
    if (!push_field(lua_, kind, LUA_TTABLE)) return false;
    std::size_t count = 0;
    for (lua_pushnil(lua_); lua_next(lua_, -2); lua_pop(lua_, 1)) ++count;
    kind == "map" ? out_.map(count) : out_.set(count);
    for (lua_pushnil(lua_); lua_next(lua_, -2);) {
      lua_pushvalue(lua_, -2);
      value();
      kind == "map" ? value() : lua_pop(lua_, 1);
    }
    lua_pop(lua_, 1);
    return true;
  }

  // An array ends at its first nil.
  void array() {
    int count = 0;
    for (; lua_rawgeti(lua_, -1, count + 1), !lua_isnil(lua_, -1); lua_pop(lua_, 1)) ++count;
    lua_pop(lua_, 1);
    out_.array(count);
    for (int i = 1; i <= count; ++i) {
      lua_rawgeti(lua_, -1, i);
      value();
    }
  }

  lua_State* lua_;
  resp::Protocol dialect_;
  std::size_t longest_;
  resp::Writer& out_;
  resp::Writer::Mark start_;
};

}  // namespace

void push_error(lua_State* lua, std::string_view text) {
  lua_createtable(lua, 0, 1);
  set_text(lua, "err", text);
}

void push_reply(lua_State* lua, std::string_view& encoded) {
  const char type = encoded.front();
  const std::string_view line = encoded.substr(1, encoded.find('\r') - 1);
  encoded.remove_prefix(line.size() + 3);
  std::int64_t number = 0;
  std::from_chars(line.data(), line.data() + line.size(), number);
  if (number < 0 && (type == '$' || type == '*')) return lua_pushboolean(lua, false);
  const auto take_payload = [&] {
    const std::string_view payload = encoded.substr(0, number);
    encoded.remove_prefix(number + 2);
    return payload;
  };
  if (type == '$') return push_text(lua, take_payload());
  if (type == ':') return lua_pushnumber(lua, static_cast<lua_Number>(number));

  luaL_checkstack(lua, 5, "the reply is nested too deeply");
  switch (type) {
    case '+':
    case '(':
      push_text(lua, line);
      return wrap_in_field(lua, type == '+' ? "ok" : "big_number");
    case '-':
      return push_error(lua, line);
    case '#':
      return lua_pushboolean(lua, line == "t");
    case ',':
      lua_pushnumber(lua, parse_double(line).value_or(NAN));
      return wrap_in_field(lua, "double");
    case '=': {
      const std::string_view payload = take_payload();
      lua_createtable(lua, 0, 2);
      set_text(lua, "string", payload.substr(4));
      set_text(lua, "format", payload.substr(0, 3));
      return wrap_in_field(lua, "verbatim_string");
    }
    case '%':
    case '~':
      return push_pairs(lua, encoded, number, type == '~');
    case '*':
    case '>':
      lua_createtable(lua, static_cast<int>(number), 0);
      for (int i = 1; i <= number; ++i) {
        push_reply(lua, encoded);
        lua_rawseti(lua, -2, i);
      }
      return;
    default:
      lua_pushnil(lua);
  }
}

bool write_reply(lua_State* lua, resp::Protocol dialect, std::size_t longest, resp::Writer& out) {
  return ReplyWriter(lua, dialect, longest, out).write();
}

std::optional<std::string_view> string_field(lua_State* lua, std::string_view name) {
  if (!push_field(lua, name, LUA_TSTRING)) return std::nullopt;
  const std::string_view text = text_at(lua, -1);
  lua_pop(lua, 1);
  return text;
}

}  // namespace redoubt::server::lua
