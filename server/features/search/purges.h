// Deletes the hashes of dropped indexes, for FT.DROPINDEX DD. Each goes by a DEL in the caller's name, so permissions,
// pauses and a change of role apply as they would to the caller's own.
#pragma once

#include <list>
#include <memory>

#include "common/net/scheduler.h"
#include "server/engine/call.h"

namespace redoubt::server {

class Clients;
class CommandTable;
class Dispatcher;

namespace search {
class Index;
}  // namespace search

class IndexPurges {
 public:
  IndexPurges(net::Scheduler& scheduler, const CommandTable& commands, Databases& databases, Clients& clients,
              Dispatcher& dispatcher);
  ~IndexPurges();

  // Suspends the client until the hashes are gone, a few at a time. They go even if the client leaves.
  void begin(Call& call, std::shared_ptr<search::Index> dropped);

 private:
  struct Purge;
  enum class Progress { kMore, kHeld, kDone };

  void schedule(Micros delay);
  void work();
  Result<Progress> delete_some(Purge& purge);

  const Clock& clock_;
  const CommandTable& commands_;
  Databases& databases_;
  Clients& clients_;
  Dispatcher& dispatcher_;
  std::list<Purge> purges_;
  net::Timer timer_;
};

}  // namespace redoubt::server
