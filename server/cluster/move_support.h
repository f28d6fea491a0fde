// What both sides of a slot move use.
//
// On a link whose purpose is kMovePurpose, in RESP:
//   source: [MOVE, <id>]                       target: +READY
//   source: commands, as long as it takes      target: :<position>, again and again
//   source: [END]                              target: [<epoch>, <offset>]
#pragma once

#include <functional>
#include <memory>
#include <string_view>

#include "common/base/slot_set.h"
#include "common/net/event_loop.h"
#include "common/topology/change.h"
#include "server/keyspace/key_table.h"

namespace redoubt::server {

class Fleet;
class Server;

constexpr std::string_view kMovePurpose = "move";
constexpr std::string_view kMoveOffer = "MOVE";
constexpr std::string_view kMoveEnd = "END";

SlotMask mask_of(const SlotSet& slots);
// Detaches the slots' keys, and has replicas and the AOF do the same, in one step. Only between commands.
void drop_slots(Server& server, const SlotSet& slots);

// Work that must not run in the middle of a command: a long script lets the loop turn. Cancelled by destruction.
class IdleTask {
 public:
  IdleTask(Server& server, std::function<void()> work);

  void soon();
  void now_if_idle();

 private:
  struct State {
    std::function<void()> work;
    bool posted = false;
  };

  Server& server_;
  std::shared_ptr<State> state_;
};

// Asks sentinels for a change, again and again, until it is destroyed: only a view tells the outcome.
class Petition {
 public:
  Petition(net::EventLoop& loop, Fleet& fleet, topology::Change change);

 private:
  void ask();

  Fleet& fleet_;
  topology::Change change_;
  std::shared_ptr<net::Timer> retry_;
};

}  // namespace redoubt::server
