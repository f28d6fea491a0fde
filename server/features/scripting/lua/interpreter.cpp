#include "server/features/scripting/lua/interpreter.h"

#include "server/features/scripting/lua/conversion.h"
#include "server/features/scripting/lua/redis_library.h"

namespace redoubt::server::lua {
namespace {

constexpr int kInstructionsBetweenChecks = 100'000;
constexpr std::int64_t kRoomForLoading = 64 << 20;
// A small table that holds itself twice would otherwise fill memory, where no SCRIPT KILL can reach.
constexpr std::int64_t kLongestReply = 1 << 30;

// These stay at the bottom of the main thread's stack, which is quicker to reach than the registry.
enum Fixture : int {
  kGlobals = 1,
  kLoadingGlobals,
  kErrorHandler,
  kKeysName,
  kArgumentsName,
  kFixtures = kArgumentsName
};

Status may_go_on(const Session& session) {
  if (session.host) return session.host->keep_running();
  if (session.load_deadline && session.load_deadline->has_passed()) return error("ERR FUNCTION LOAD timeout");
  return {};
}

void check_in(lua_State* lua, lua_Debug*) {
  const Session& session = session_of(lua);
  const Status status = may_go_on(session);
  // Once stopped, every instruction fails, so that neither pcall() nor a coroutine can carry on.
  lua_sethook(lua, check_in, LUA_MASKCOUNT, status ? kInstructionsBetweenChecks : 1);
  if (status) return;
  lua_sethook(session.main, check_in, LUA_MASKCOUNT, 1);
  raise(lua, status.error().message);
}

// Lua runs no hook in the handler of an error that a hook raised, so a stopped script's own handler must not run.
int handle_unless_stopped(lua_State* lua) {
  if (lua_gethookcount(lua) == 1) return 1;
  lua_pushvalue(lua, lua_upvalueindex(1));
  lua_insert(lua, 1);
  lua_call(lua, 1, 1);
  return 1;
}

int guard_xpcall(lua_State* lua) {
  luaL_checkany(lua, 2);
  lua_settop(lua, 2);
  lua_pushcclosure(lua, handle_unless_stopped, 1);
  return call_guarded(lua);
}

// Makes any error a fresh table, {err = message, place = "source:line"}, while the stack that raised it still stands.
int describe_error(lua_State* lua) {
  if (lua_istable(lua, 1)) {
    push_error(lua, string_field(lua, "err").value_or("ERR unknown error"));
  } else {
    lua_getglobal(lua, "tostring");
    lua_pushvalue(lua, 1);
    lua_call(lua, 1, 1);
    push_error(lua, "ERR " + std::string(text_at(lua, -1)));
  }
  lua_Debug frame;
  const auto read_frame = [&](int level) { return lua_getstack(lua, level, &frame) && lua_getinfo(lua, "Sl", &frame); };
  if (read_frame(1) && (std::string_view(frame.what) != "C" || read_frame(2))) {
    lua_pushfstring(lua, "%s:%d", frame.source, frame.currentline);
    lua_setfield(lua, -2, "place");
  }
  return 1;
}

std::string error_message(lua_State* lua) {
  if (!lua_istable(lua, -1)) return "ERR " + std::string(text_at(lua, -1));
  return std::string(string_field(lua, "err").value_or("ERR unknown error"));
}

void push_strings(lua_State* lua, resp::Argv strings) {
  lua_createtable(lua, static_cast<int>(strings.size()), 0);
  int index = 0;
  for (const std::string_view text : strings) {
    push_text(lua, text);
    lua_rawseti(lua, -2, ++index);
  }
}

// Points the read-only view that code has as its globals at another table.
void show_globals(lua_State* lua, Fixture table) {
  lua_getmetatable(lua, LUA_GLOBALSINDEX);
  lua_pushvalue(lua, table);
  lua_setfield(lua, -2, "__index");
  lua_pop(lua, 1);
}

// Only here is memory limited: anywhere else, a failed allocation would end the process.
int call_within(Session& session, std::optional<std::int64_t> room, int arguments, int results, int handler) {
  session.room = room;
  const int status = lua_pcall(session.main, arguments, results, handler);
  session.room.reset();
  return status;
}

// Leaves the interpreter as it was found, however the code ended.
class Visit {
 public:
  explicit Visit(Session& session) : session_(session) {
    lua_sethook(session.main, check_in, LUA_MASKCOUNT, kInstructionsBetweenChecks);
  }
  Visit(const Visit&) = delete;
  ~Visit() {
    lua_settop(session_.main, kFixtures);
    session_.host = nullptr;
    if (std::exchange(session_.ran_out_of_room, false)) lua_gc(session_.main, LUA_GCCOLLECT, 0);
    session_.registered = nullptr;
    session_.protocol = resp::Protocol::kResp2;
  }

 private:
  Session& session_;
};

}  // namespace

Callable::Callable(lua_State* lua, lua_State* main) : main_(main), reference_(luaL_ref(lua, LUA_REGISTRYINDEX)) {}

Callable::~Callable() {
  if (main_) luaL_unref(main_, LUA_REGISTRYINDEX, reference_);
}

void Callable::push() const { lua_rawgeti(main_, LUA_REGISTRYINDEX, reference_); }

Interpreter::Interpreter(Kind kind) : session_(std::make_unique<Session>()), kind_(kind) {}

void Interpreter::open() {
  if (lua_ != nullptr) return;
  lua_ = open_sandbox();
  attach_session(lua_, *session_);
  push_redis_for_running(lua_, kind_);
  lua_setglobal(lua_, "redis");
  lua_pushvalue(lua_, LUA_GLOBALSINDEX);
  guard_function(lua_, "xpcall", guard_xpcall);
  lua_pop(lua_, 1);
  seal_sandbox(lua_);

  lua_newtable(lua_);
  push_redis_for_loading(lua_);
  forbid_missing_keys(lua_);
  make_read_only(lua_);
  lua_setfield(lua_, -2, "redis");
  forbid_missing_keys(lua_);

  lua_pushcfunction(lua_, describe_error);
  lua_pushliteral(lua_, "KEYS");
  lua_pushliteral(lua_, "ARGV");
  REDOUBT_CHECK(lua_gettop(lua_) == kFixtures);
}

Interpreter::~Interpreter() {
  if (lua_ != nullptr) lua_close(lua_);
}

Result<Callable> Interpreter::compile_script(std::string_view code) {
  open();
  const Visit visit(*session_);
  if (load_source(lua_, code, "@user_script") != 0) {
    return error("ERR Error compiling script (new function): {}", lua_tostring(lua_, -1));
  }
  return Callable(lua_, lua_);
}

Result<std::vector<Function>> Interpreter::load_library(std::string_view code, std::optional<Deadline> deadline) {
  open();
  const Visit visit(*session_);
  if (load_source(lua_, code, "@user_function") != 0) {
    return error("ERR Error compiling function: {}", lua_tostring(lua_, -1));
  }
  std::vector<Function> functions;
  session_->registered = &functions;
  session_->load_deadline = deadline;
  show_globals(lua_, kLoadingGlobals);
  const bool failed = call_within(*session_, deadline ? std::optional(kRoomForLoading) : std::nullopt, 0, 0, 0) != 0;
  show_globals(lua_, kGlobals);
  if (failed) return error("ERR Error registering functions: {}", error_message(lua_));
  if (functions.empty()) return error("ERR No functions registered");
  return functions;
}

Status Interpreter::run(const Callable& code, std::string_view name, resp::Argv keys, resp::Argv arguments, Host& host,
                        resp::Writer& out) {
  const Visit visit(*session_);
  session_->host = &host;
  code.push();
  for (const auto& [global, strings] : {std::pair(kKeysName, keys), std::pair(kArgumentsName, arguments)}) {
    if (kind_ == Kind::kScripts) lua_pushvalue(lua_, global);
    push_strings(lua_, strings);
    if (kind_ == Kind::kScripts) lua_rawset(lua_, kGlobals);
  }
  const std::optional<std::int64_t> limit = host.memory_limit();
  if (const int status = call_within(*session_, limit, kind_ == Kind::kScripts ? 0 : 2, 1, kErrorHandler);
      status != 0) {
    if (status == LUA_ERRMEM && session_->ran_out_of_room) {
      return error("ERR script {} needs more than script-memory-limit, {} bytes", name, *limit);
    }
    if (!lua_istable(lua_, -1)) return error("ERR Error running script {}, {:.100}", name, text_at(lua_, -1));
    const std::string message = error_message(lua_);
    const auto place = string_field(lua_, "place");
    return place ? error("{} script: {}, on {}.", message.c_str(), name, *place) : Error{message};
  }
  if (lua_istable(lua_, -1)) {
    if (const auto failure = string_field(lua_, "err")) return Error{failure->data()};
  }
  const auto longest = static_cast<std::size_t>(std::min(limit.value_or(kLongestReply), kLongestReply));
  if (write_reply(lua_, session_->protocol, longest, out)) return {};
  return error("ERR the script's reply is longer than {} bytes", longest);
}

void Interpreter::collect_some_garbage() {
  constexpr std::size_t kTolerated = 1 << 20;
  constexpr int kStepKilobytes = 1024;
  // Two cycles, since one that was under way spares whatever it had already marked.
  if (cycles_due_ == 0 && memory_usage() > live_bytes_ + kTolerated) cycles_due_ = 2;
  if (cycles_due_ > 0 && lua_gc(lua_, LUA_GCSTEP, kStepKilobytes) && --cycles_due_ == 0) live_bytes_ = memory_usage();
}

std::size_t Interpreter::memory_usage() const {
  if (lua_ == nullptr) return 0;
  return static_cast<std::size_t>(lua_gc(lua_, LUA_GCCOUNT, 0)) * 1024 + lua_gc(lua_, LUA_GCCOUNTB, 0);
}

}  // namespace redoubt::server::lua
