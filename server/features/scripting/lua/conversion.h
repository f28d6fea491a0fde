// Replies as Lua values, and Lua values as replies.
#pragma once

#include <optional>
#include <string_view>

#include "common/resp/writer.h"
#include "server/features/scripting/lua/sandbox.h"

namespace redoubt::server::lua {

// Pushes the reply at the front of `encoded`, which the server wrote and so is well formed.
void push_reply(lua_State* lua, std::string_view& encoded);
// Pushes {err = text}.
void push_error(lua_State* lua, std::string_view text);

// Writes the value on top of the stack and pops it. `dialect` is the protocol that the script chose, which decides what
// a boolean means. False, with nothing written, if the reply would pass `longest`.
[[nodiscard]] bool write_reply(lua_State* lua, resp::Protocol dialect, std::size_t longest, resp::Writer& out);

// A string field of the table on top of the stack, read without its metatable. The table keeps the text alive.
std::optional<std::string_view> string_field(lua_State* lua, std::string_view name);

}  // namespace redoubt::server::lua
