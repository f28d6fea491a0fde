#include "server/features/scripting/lua/redis_library.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdlib>

#include "common/base/crypto.h"
#include "common/base/log.h"
#include "common/base/text.h"
#include "common/base/version.h"
#include "server/features/scripting/lua/conversion.h"

namespace redoubt::server::lua {
namespace {

constexpr int kToAof = 1;
constexpr int kToReplicas = 2;
constexpr std::size_t kLongestLogMessage = std::size_t{1} << 30;

Host& host_of(lua_State* lua) {
  Host* const host = session_of(lua).host;
  if (host == nullptr) raise(lua, "ERR this function can only be called inside a script invocation");
  return *host;
}

// Lua's own conversion keeps only 14 digits.
std::string_view spell(lua_Number number, std::array<char, 32>& room) {
  if (std::fabs(number) <= 0x1p62 && std::trunc(number) == number) {
    return {room.data(), std::to_chars(room.begin(), room.end(), static_cast<std::int64_t>(number)).ptr};
  }
  return {room.data(), format_double(number).copy(room.data(), room.size())};
}

Result<resp::Argv> command_words(lua_State* lua) {
  const int count = lua_gettop(lua);
  if (count == 0) return error("ERR Please specify at least one argument for this redis lib call");
  Session& session = session_of(lua);
  session.words.clear();
  if (std::ssize(session.numbers) < count) session.numbers.resize(count);
  for (int index = 1; index <= count; ++index) {
    const int type = lua_type(lua, index);
    if (type != LUA_TSTRING && type != LUA_TNUMBER) {
      return error("ERR Lua redis lib command arguments must be strings or integers");
    }
    session.words.push_back(type == LUA_TSTRING ? text_at(lua, index)
                                                : spell(lua_tonumber(lua, index), session.numbers[index - 1]));
  }
  return resp::Argv(session.words);
}

// Pushes the reply, and returns whether it is an error.
bool run_command(lua_State* lua) {
  Host& host = host_of(lua);
  const Result<resp::Argv> words = command_words(lua);
  if (!words) return push_error(lua, words.error().message), true;
  std::string_view reply = host.call(*words, session_of(lua).protocol);
  const bool failed = reply.starts_with('-');
  push_reply(lua, reply);
  return failed;
}

int call(lua_State* lua) { return run_command(lua) ? lua_error(lua) : 1; }
int protected_call(lua_State* lua) { return run_command(lua), 1; }

int acl_check_cmd(lua_State* lua) {
  const Result<resp::Argv> words = command_words(lua);
  const Result<bool> permitted = words ? host_of(lua).is_permitted(*words) : words.error();
  if (!permitted) return raise(lua, permitted.error().message);
  lua_pushboolean(lua, *permitted);
  return 1;
}

bool has_one_string(lua_State* lua) {
  if (lua_gettop(lua) == 1 && lua_type(lua, 1) == LUA_TSTRING) return true;
  push_error(lua, "ERR wrong number or type of arguments");
  return false;
}

int status_reply(lua_State* lua) {
  if (!has_one_string(lua)) return 1;
  lua_createtable(lua, 0, 1);
  lua_pushvalue(lua, 1);
  lua_setfield(lua, -2, "ok");
  return 1;
}

// The first word is the error's code. A message of one word gets the general code.
int error_reply(lua_State* lua) {
  if (!has_one_string(lua)) return 1;
  std::string_view message = lua_tostring(lua, 1);
  if (message.starts_with('-')) message.remove_prefix(1);
  const std::size_t space = message.find(' ');
  const std::string code(space == message.npos ? "ERR " : message.substr(0, space + 1));
  message.remove_prefix(space + 1);
  message.remove_prefix(std::min(message.find_first_not_of("\r\n"), message.size()));
  push_error(lua, code + std::string(message.substr(0, message.find_last_not_of("\r\n") + 1)));
  return 1;
}

int sha1hex(lua_State* lua) {
  if (lua_gettop(lua) != 1) return raise(lua, "ERR wrong number of arguments");
  push_text(lua, sha1_hex(text_at(lua, 1)));
  return 1;
}

int setresp(lua_State* lua) {
  if (lua_gettop(lua) != 1) return raise(lua, "ERR redis.setresp() requires one argument.");
  const lua_Integer version = lua_tointeger(lua, 1);
  if (version != 2 && version != 3) return raise(lua, "ERR RESP version must be 2 or 3.");
  session_of(lua).protocol = static_cast<resp::Protocol>(version);
  return 0;
}

int set_repl(lua_State* lua) {
  if (lua_gettop(lua) != 1) return raise(lua, "ERR redis.set_repl() requires one argument.");
  const lua_Integer targets = lua_tointeger(lua, 1);
  if (targets & ~(kToAof | kToReplicas)) {
    return raise(lua, "ERR Invalid replication flags. Use REPL_AOF, REPL_REPLICA, REPL_ALL or REPL_NONE.");
  }
  host_of(lua).choose_replication(targets == (kToAof | kToReplicas));
  return 0;
}

int write_log(lua_State* lua) {
  constexpr log::Level kLevels[] = {log::Level::kDebug, log::Level::kDebug, log::Level::kInfo, log::Level::kWarning};
  if (lua_gettop(lua) < 2) return raise(lua, "ERR redis.log() requires two arguments or more.");
  if (!lua_isnumber(lua, 1)) return raise(lua, "ERR First argument must be a number (log level).");
  const lua_Integer level = lua_tointeger(lua, 1);
  if (level < 0 || level >= std::ssize(kLevels)) return raise(lua, "ERR Invalid log level.");
  const std::size_t room = room_up_to(lua, kLongestLogMessage);
  std::string message;
  for (int index = 2; index <= lua_gettop(lua); ++index) {
    if (lua_isstring(lua, index)) message.append(index > 2 ? " " : "").append(text_at(lua, index));
    if (message.size() > room) return raise(lua, "ERR the log message is too long");
  }
  log::write(kLevels[level], "{}", fmt::make_format_args(message));
  return 0;
}

// Where the parts of a function to register are on the stack; 0 for those not given.
struct Registration {
  int name = 0;
  int callback = 0;
  int description = 0;
  ScriptFlags flags;
};

Status read_flags(lua_State* lua, ScriptFlags& flags) {
  if (!lua_istable(lua, -1)) {
    return error("ERR flags argument to redis.register_function must be a table representing function flags");
  }
  for (int i = 1; lua_rawgeti(lua, -1, i), !lua_isnil(lua, -1); ++i) {
    if (!flags.add(to_lower(text_at(lua, -1)))) return error("ERR unknown flag given");
    lua_pop(lua, 1);
  }
  lua_pop(lua, 1);
  return {};
}

Result<Registration> read_named_arguments(lua_State* lua) {
  if (!lua_istable(lua, 1)) {
    return error(
        "ERR calling redis.register_function with a single argument is only applicable to Lua table (representing "
        "named arguments).");
  }
  Registration parts;
  constexpr int kNameAt = 2;
  constexpr int kCallbackAt = 3;
  constexpr int kDescriptionAt = 4;
  lua_settop(lua, kDescriptionAt);
  for (lua_pushnil(lua); lua_next(lua, 1);) {
    if (!lua_isstring(lua, -2)) return error("ERR named argument key given to redis.register_function is not a string");
    const std::string key = to_lower(text_at(lua, -2));
    if (key == "function_name") {
      if (!lua_isstring(lua, -1))
        return error("ERR function_name argument given to redis.register_function must be a string");
      lua_replace(lua, parts.name = kNameAt);
    } else if (key == "description") {
      if (!lua_isstring(lua, -1))
        return error("ERR description argument given to redis.register_function must be a string");
      lua_replace(lua, parts.description = kDescriptionAt);
    } else if (key == "callback") {
      if (!lua_isfunction(lua, -1))
        return error("ERR callback argument given to redis.register_function must be a function");
      lua_replace(lua, parts.callback = kCallbackAt);
    } else if (key == "flags") {
      TRY(read_flags(lua, parts.flags));
      lua_pop(lua, 1);
    } else {
      return error("ERR unknown argument given to redis.register_function");
    }
  }
  if (parts.name == 0) return error("ERR redis.register_function must get a function name argument");
  if (parts.callback == 0) return error("ERR redis.register_function must get a callback argument");
  return parts;
}

Result<Registration> read_registration(lua_State* lua) {
  if (lua_gettop(lua) == 1) return read_named_arguments(lua);
  if (lua_gettop(lua) != 2) return error("ERR wrong number of arguments to redis.register_function");
  if (!lua_isstring(lua, 1)) return error("ERR first argument to redis.register_function must be a string");
  if (!lua_isfunction(lua, 2)) return error("ERR second argument to redis.register_function must be a function");
  return Registration{.name = 1, .callback = 2};
}

Status add_function(lua_State* lua, Session& session) {
  if (!session.registered) return error("ERR redis.register_function can only be called on FUNCTION LOAD command");
  const Registration parts = TRY(read_registration(lua));
  const std::string_view name = text_at(lua, parts.name);
  TRY(check_name(name));
  if (std::ranges::find(*session.registered, name, &Function::name) != session.registered->end()) {
    return error("ERR Function already exists in the library");
  }
  std::optional<std::string> description;
  if (parts.description != 0) description = text_at(lua, parts.description);
  lua_pushvalue(lua, parts.callback);
  session.registered->push_back({std::string(name), description, parts.flags, Callable(lua, session.main)});
  return {};
}

int register_function(lua_State* lua) {
  const Status added = add_function(lua, session_of(lua));
  return added ? 0 : raise(lua, added.error().message);
}

void set_numbers(lua_State* lua, std::initializer_list<std::pair<const char*, int>> numbers) {
  for (const auto& [name, value] : numbers) {
    lua_pushinteger(lua, value);
    lua_setfield(lua, -2, name);
  }
}

int version_number() {
  int number = 0;
  for (std::size_t start = 0, parts = 0; parts < 3; start = kRedisVersion.find('.', start) + 1, ++parts) {
    int part = 0;
    std::from_chars(kRedisVersion.data() + start, kRedisVersion.data() + kRedisVersion.size(), part);
    number = number << 8 | part;
  }
  return number;
}

void push_common(lua_State* lua) {
  lua_newtable(lua);
  lua_pushcfunction(lua, write_log);
  lua_setfield(lua, -2, "log");
  set_numbers(lua, {{"LOG_DEBUG", 0}, {"LOG_VERBOSE", 1}, {"LOG_NOTICE", 2}, {"LOG_WARNING", 3}});
  set_numbers(lua, {{"REDIS_VERSION_NUM", version_number()}});
  push_text(lua, kRedisVersion);
  lua_setfield(lua, -2, "REDIS_VERSION");
}

void* reallocate(void* context, void* block, std::size_t old_size, std::size_t size) {
  Session& session = *static_cast<Session*>(context);
  if (session.room) {
    if (size > old_size && std::cmp_greater(size - old_size, *session.room)) {
      session.ran_out_of_room = true;
      return nullptr;
    }
    *session.room -= static_cast<std::int64_t>(size - old_size);
  }
  if (size > 0) return std::realloc(block, size);
  std::free(block);
  return nullptr;
}

}  // namespace

void attach_session(lua_State* lua, Session& session) {
  session.main = lua;
  lua_setallocf(lua, reallocate, &session);
}

std::size_t room_up_to(lua_State* lua, std::size_t most) {
  const std::optional<std::int64_t> room = session_of(lua).room;
  return room ? std::min(most, static_cast<std::size_t>(*room)) : most;
}

Session& session_of(lua_State* lua) {
  void* context = nullptr;
  lua_getallocf(lua, &context);
  return *static_cast<Session*>(context);
}

void push_redis_for_running(lua_State* lua, Interpreter::Kind kind) {
  constexpr luaL_Reg kFunctions[] = {{"call", call},
                                     {"pcall", protected_call},
                                     {"acl_check_cmd", acl_check_cmd},
                                     {"status_reply", status_reply},
                                     {"error_reply", error_reply},
                                     {"sha1hex", sha1hex},
                                     {"setresp", setresp},
                                     {"set_repl", set_repl},
                                     {}};
  // Old scripts call these. Effects are always what replicates, and no debugger is ever attached.
  const luaL_Reg legacy[] = {{"replicate_commands", [](lua_State* state) { return lua_pushboolean(state, true), 1; }},
                             {"breakpoint", [](lua_State* state) { return lua_pushboolean(state, false), 1; }},
                             {"debug", [](lua_State*) { return 0; }},
                             {}};
  push_common(lua);
  luaL_register(lua, nullptr, kFunctions);
  if (kind == Interpreter::Kind::kScripts) luaL_register(lua, nullptr, legacy);
  set_numbers(lua, {{"REPL_NONE", 0},
                    {"REPL_AOF", kToAof},
                    {"REPL_SLAVE", kToReplicas},
                    {"REPL_REPLICA", kToReplicas},
                    {"REPL_ALL", kToAof | kToReplicas}});
}

void push_redis_for_loading(lua_State* lua) {
  push_common(lua);
  lua_pushcfunction(lua, register_function);
  lua_setfield(lua, -2, "register_function");
}

int raise(lua_State* lua, std::string_view message) {
  push_error(lua, message);
  return lua_error(lua);
}

}  // namespace redoubt::server::lua
