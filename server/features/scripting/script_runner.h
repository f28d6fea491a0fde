// Runs one script or function at a time against the server.
// - Its commands pass the same gates as a client's, and their effects replicate as one transaction.
// - Past busy-reply-threshold it lets urgent handlers run. Other clients are then told BUSY, and may kill it if it has
//   not written.
#pragma once

#include <memory>

#include "common/net/scheduler.h"
#include "server/engine/call.h"
#include "server/engine/gate.h"
#include "server/features/scripting/lua/interpreter.h"

namespace redoubt::server {
class Clients;
class CommandTable;
class Dispatcher;
class Turns;
struct Registry;
}  // namespace redoubt::server

namespace redoubt::server::scripting {

struct Invocation {
  enum class Kind { kScript, kFunction };

  // Reads "numkeys key ... arg ...".
  Status read_arguments(Args& args);

  Kind kind;
  lua::Interpreter* interpreter = nullptr;
  const lua::Callable* code = nullptr;
  std::string_view name;
  std::optional<lua::ScriptFlags> flags;
  Argv keys;
  Argv arguments;
};

// What other clients are told while one of this kind runs long.
Error busy(Invocation::Kind kind);

// How the gates should see a call of a script that declares these flags.
Flag command_flags(Flag own, std::optional<lua::ScriptFlags> declared);

class ScriptRunner final : private lua::Host, private Gate {
 public:
  struct Running {
    const Invocation& invocation;
    Call& call;
    Instant started;
    bool read_only;
    bool wrote = false;
    bool killed = false;
    std::optional<Slot> slot;
  };

  ScriptRunner(Registry& registry, net::Scheduler& scheduler, Clients& clients, Dispatcher& dispatcher, Turns& turns);
  ~ScriptRunner() override;

  Status run(Call& call, const Invocation& invocation);
  Status kill(Invocation::Kind kind);
  const Running* running() const { return running_; }
  const Clock& clock() const { return scheduler_; }

 private:
  std::string_view call(Argv argv, resp::Protocol protocol) override;
  Result<bool> is_permitted(Argv argv) override;
  void choose_replication(bool everywhere) override;
  Status keep_running() override;
  std::optional<std::int64_t> memory_limit() const override;
  Verdict admit(const Request& request) override;

  Status check(const Request& request);
  Status check_slots(const Request& request);

  const CommandTable& commands_;
  net::Scheduler& scheduler_;
  Dispatcher& dispatcher_;
  Turns& turns_;
  std::unique_ptr<Client> client_;
  Running* running_ = nullptr;
  std::int64_t busy_threshold_ms_ = 5000;
  std::int64_t memory_limit_ = std::int64_t{2} << 30;
  bool warned_of_set_repl_ = false;
};

}  // namespace redoubt::server::scripting
