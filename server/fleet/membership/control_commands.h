// Runs the commands that sentinels and clusterd send over control links. A reply that tells of the data is held as a
// client's would be.
#pragma once

#include <deque>
#include <string>
#include <vector>

#include "server/engine/output_hold.h"
#include "server/fleet/membership/heartbeat.h"

namespace redoubt::server {

class Databases;
class Dispatcher;
class Membership;

class ControlCommands {
 public:
  ControlCommands(const Databases& databases, Dispatcher& dispatcher, Clients& clients, OutputHold& output_hold,
                  Heartbeat& heartbeat, Membership& membership);

 private:
  struct HeldReply {
    Ticket ticket;
    std::string resp;
    Heartbeat::Reply send;
  };

  void run(const net::Address& from, const std::vector<std::string>& arguments, const Heartbeat::Reply& send);

  const Databases& databases_;
  Dispatcher& dispatcher_;
  Clients& clients_;
  OutputHold& output_hold_;
  std::deque<HeldReply> held_;
};

}  // namespace redoubt::server
