// Whatever decides if a command may run now: permissions, memory, role, slot ownership, pauses.
#pragma once

#include <optional>

#include "server/engine/command.h"

namespace redoubt::server {

struct Request {
  Client& client;
  const Command& command;
  Argv argv;
  // Of this call. EXEC has those of its queued commands, and a script those that it declares.
  Flag flags;

  bool has(Flag wanted) const { return has_any(flags, wanted); }
  bool may_write() const { return has(Flag::kWrite | Flag::kMayReplicate); }
  // A script is refused only once it writes. A proxy must hear that before it runs, so that it can try again.
  bool is_refused_with_writes() const;
  // It reads or changes the data, unlike PING or INFO.
  bool touches_data() const { return has(Flag::kWrite | Flag::kMayReplicate | Flag::kReadOnly); }
  // For EXEC, the keys of every queued command. Includes shard channels.
  void for_each_key(FunctionRef<void(const KeyUse&)> visit) const;
};

struct Verdict {
  static Verdict admit() { return {}; }
  static Verdict refuse(Error error) { return {.refusal = std::move(error)}; }
  // The request, and all behind it, waits for Dispatcher::reconsider(). A script's call cannot wait, and runs.
  static Verdict postpone() { return {.postponed = true}; }

  std::optional<Error> refusal;
  bool postponed = false;
};

// Gates are asked in this order, and the first that does not admit decides.
enum class GateOrder { kAccess, kSlots, kRole, kMemory, kDisk, kReplicas, kSubscriber, kLoading, kBusy, kPause };

// Asked for each request of a user, when it is queued too, and for each call that a script makes (see Client::origin).
// Commands from a stream are never refused.
class Gate {
 public:
  virtual ~Gate() = default;
  virtual Verdict admit(const Request& request) = 0;

  bool enabled = true;  // Switch it off while it has nothing to check.
};

}  // namespace redoubt::server
