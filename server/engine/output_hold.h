// Keeps clients' output back until what it reveals is safe: confirmed by replicas, or synced to disk.
// - Commands run in batches. A batch has a ticket, and tickets only grow. It ends with the turn of the loop, or, while
//   the one before is unconfirmed, a little later: one confirmation then serves more clients.
// - While there are holders, replies to data commands and all pushed messages carry their batch's ticket. They leave
//   once every holder has confirmed that ticket. Other replies wait only behind those.
#pragma once

#include <cstdint>
#include <vector>

#include "common/base/signal.h"
#include "common/net/scheduler.h"

namespace redoubt::server {

class Clients;
class Effects;

enum class Ticket : std::uint64_t {};

struct Batch {
  Ticket ticket;
  bool wrote;  // It had effects, which the sinks have been given.
};

class OutputHolder {
 public:
  virtual ~OutputHolder() = default;
  // Confirm the ticket, now or later, once everything up to the end of this batch is safe.
  virtual void on_batch(const Batch& batch) = 0;
};

class OutputHold {
 public:
  OutputHold(net::Scheduler& scheduler, const Effects& effects, Clients& clients);

  // A new holder holds from the open batch on. Removing one releases what only it held.
  void add(OutputHolder& holder);
  void remove(OutputHolder& holder);
  bool active() const { return !holders_.empty(); }

  void confirm(OutputHolder& holder, Ticket ticket);
  // Closes the clients with an unreleased reply to a write of this ticket or an earlier one; they get none of it.
  void close_writers(Ticket up_to);

  // The batch that commands now join. Asking makes sure that it ends soon, even if nothing else is in it.
  Ticket open_ticket();
  Ticket released() const { return released_; }  // Every holder has confirmed this one.

  // Sinks send or write what they were given here, after the holders have heard of the batch.
  Signal<const Batch&> batch_ended;
  Signal<Ticket> advanced;  // released() has grown.

 private:
  struct Holding {
    OutputHolder* holder;
    Ticket confirmed;
  };

  void end_batch_when_due();
  void end_batch();
  void release();

  net::Scheduler& scheduler_;
  const Effects& effects_;
  Clients& clients_;
  std::vector<Holding> holders_;
  Ticket ended_{0};
  Ticket released_{0};
  bool ending_ = false;
  bool lingering_ = false;  // The open batch waits for the last to be confirmed, or for `linger_until_`.
  Instant linger_until_;
  net::Timer linger_timer_;
  std::uint64_t effects_before_ = 0;
};

}  // namespace redoubt::server
