// Lets a read's reply leave at once, if the primary has its leases and none of the read's slots has an unconfirmed
// write. A read or a write whose keys are not known counts for every slot. It is in force for as long as it exists.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "server/engine/gate.h"
#include "server/engine/output_hold.h"

namespace redoubt::server {

class Dispatcher;

class LeasedReads {
 public:
  LeasedReads(Dispatcher& dispatcher, Effects& effects, OutputHold& output_hold, std::function<bool()> has_leases);
  LeasedReads(const LeasedReads&) = delete;
  ~LeasedReads();

  std::uint64_t answered() const { return answered_; }

 private:
  void note_write(const Command* command, Argv effect);
  bool shows_only_confirmed(const Request& request) const;

  Dispatcher& dispatcher_;
  Effects& effects_;
  OutputHold& output_hold_;
  // The batches of the latest writes.
  std::vector<Ticket> of_slot_;
  Ticket of_every_slot_;
  Ticket of_any_slot_;
  std::uint64_t answered_ = 0;
};

}  // namespace redoubt::server
