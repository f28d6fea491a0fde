// Sends changes of the script cache to the replicas, so that EVALSHA still works after a failover.
// - A replica adds nothing of its own to the stream.
// - Neither does a primary while its writes are paused. It sends what changed meanwhile once the pause is over.
#pragma once

#include <functional>
#include <set>
#include <string>

#include "server/features/scripting/script_cache.h"

namespace redoubt::server {
class Call;
class Dispatcher;
}  // namespace redoubt::server

namespace redoubt::server::scripting {

class ScriptSharing {
 public:
  ScriptSharing(Dispatcher& dispatcher, std::function<ScriptCache&()> cache);

  void share(const Call& call, ScriptCache::Script& script);
  void share_flush(const Call& call);

 private:
  bool may_send(const Call& call);
  void send(ScriptCache::Script& script);
  void send_flush();
  void catch_up();

  Dispatcher& dispatcher_;
  std::function<ScriptCache&()> cache_;
  bool owes_flush_ = false;
  std::set<std::string> owed_shas_;  // Of pinned scripts, which came after that flush.
};

}  // namespace redoubt::server::scripting
