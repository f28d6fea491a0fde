#include "server/features/scripting/script_sharing.h"

#include <utility>

#include "server/data/keyspace/context.h"
#include "server/engine/client.h"
#include "server/engine/dispatcher.h"
#include "server/engine/effects.h"

namespace redoubt::server::scripting {

ScriptSharing::ScriptSharing(Dispatcher& dispatcher, std::function<ScriptCache&()> cache)
    : dispatcher_(dispatcher), cache_(std::move(cache)) {
  dispatcher.reconsidering.connect([this] { catch_up(); });
}

void ScriptSharing::share(const Call& call, ScriptCache::Script& script) {
  if (may_send(call)) return send(script);
  if (!call.keyspace().replica && script.pinned) owed_shas_.insert(script.sha);
}

void ScriptSharing::share_flush(const Call& call) {
  owed_shas_.clear();
  owes_flush_ = false;
  if (may_send(call)) return send_flush();
  owes_flush_ = !call.keyspace().replica;
}

bool ScriptSharing::may_send(const Call& call) {
  catch_up();
  return call.client.origin == Origin::kStream || call.keyspace().may_drop();
}

// Stock replicas understand this too.
void ScriptSharing::send(ScriptCache::Script& script) {
  const std::string_view effect[] = {"SCRIPT", "LOAD", script.text};
  dispatcher_.context.effects.add(Effect::kAnyDb, effect);
  script.shared = true;
}

void ScriptSharing::send_flush() {
  const std::string_view effect[] = {"SCRIPT", "FLUSH"};
  dispatcher_.context.effects.add(Effect::kAnyDb, effect);
}

void ScriptSharing::catch_up() {
  const KeyspaceContext& keyspace = dispatcher_.context.keyspace;
  if (keyspace.replica) {
    owes_flush_ = false;
    owed_shas_.clear();
  }
  if (!keyspace.may_drop()) return;
  if (std::exchange(owes_flush_, false)) send_flush();
  for (const std::string& sha : std::exchange(owed_shas_, {})) {
    if (const std::optional<ScriptCache::Handle> script = cache_().find(sha)) send(**script);
  }
}

}  // namespace redoubt::server::scripting
