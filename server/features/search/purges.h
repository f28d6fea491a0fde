// Deletes the hashes of dropped indexes, for FT.DROPINDEX DD. Each goes by a DEL in the caller's name, so permissions,
// pauses and a change of role apply as they would to the caller's own.
#pragma once

#include <list>
#include <memory>

#include "common/net/event_loop.h"
#include "server/engine/call.h"
#include "server/engine/server.h"

namespace redoubt::server {

namespace search {
class Index;
}  // namespace search

class IndexPurges final : public Module {
 public:
  explicit IndexPurges(Server& server);
  ~IndexPurges() override;

  // Suspends the client until the hashes are gone, a few at a time. They go even if the client leaves.
  void begin(Call& call, std::shared_ptr<search::Index> dropped);

 private:
  struct Purge;
  enum class Progress { kMore, kHeld, kDone };

  void schedule(Micros delay);
  void work();
  Result<Progress> delete_some(Purge& purge);

  Server& server_;
  std::list<Purge> purges_;
  net::Timer timer_;
};

}  // namespace redoubt::server
