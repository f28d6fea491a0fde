// The changes that commands made, as requests that repeat them exactly. Replication, the AOF and slot moves are sinks.
// - Effects are delivered a unit at a time: all those of one command, transaction or script, which apply atomically.
// - With no sink, nothing is encoded.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "common/base/byte_buffer.h"
#include "common/base/slot.h"
#include "server/engine/command.h"

namespace redoubt::server {

class CommandTable;

struct Effect {
  static constexpr int kAnyDb = -1;

  int db;
  std::optional<Slot> slot;  // Of its first key, while a sink asks for slots.
  std::string_view request;  // In RESP.
};

class EffectSink {
 public:
  virtual ~EffectSink() = default;
  // `source` ran the command, and is null for expiry and eviction. The views last only for the call.
  virtual void on_effects(std::span<const Effect> unit, const Client* source) = 0;
  virtual bool needs_slots() const { return false; }
};

// Spells units as one stream of requests, with SELECT, MULTI and EXEC where they are needed.
class EffectEncoder {
 public:
  void encode(std::span<const Effect> unit, FunctionRef<void(std::string_view)> write);
  void forget_db() { db_ = Effect::kAnyDb; }  // The next effect selects its database again.

 private:
  int db_ = Effect::kAnyDb;
};

class Effects {
 public:
  explicit Effects(const CommandTable& commands) : commands_(commands) {}

  void add_sink(EffectSink& sink);
  void remove_sink(EffectSink& sink);  // Safe during a delivery.
  bool wanted() const { return !sinks_.empty(); }

  void add(int db, Argv effect) {
    ++added_;
    if (wanted()) encode(db, effect);
  }
  // An effect that changes no key. See Definitions::add_note_reader().
  void add_note(std::string_view note);
  // Delivers what was added. The dispatcher does so after each command; see Dispatcher::run_chore() for the rest.
  void deliver(const Client* source);
  bool pending() const { return !unit_.empty(); }
  std::size_t pending_bytes() const { return bytes_.size() + unit_.size() * (sizeof(Effect) + sizeof(std::size_t)); }
  std::uint64_t added() const { return added_; }  // Since the node started, sinks or none.

  // If set, it is told of each effect that is added while there is a sink. The command is null if it is unknown.
  std::function<void(const Command*, Argv)> on_add;

 private:
  void encode(int db, Argv effect);

  const CommandTable& commands_;
  std::vector<EffectSink*> sinks_;
  bool with_slots_ = false;
  ByteBuffer bytes_;
  std::vector<Effect> unit_;
  std::vector<std::size_t> ends_;
  std::uint64_t added_ = 0;
};

}  // namespace redoubt::server
