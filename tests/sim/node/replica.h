// A replica's link to its primary: a model of server/durability/replication/primary_link.cpp.
#pragma once

#include "tests/sim/node/node.h"

namespace redoubt::sim {

class Replica {
 public:
  Replica(NodeProcess& node, server::Role role);

  bool up() const { return up_; }
  void confirm_without_applying() { pretended_ = node_.data.end(); }

 private:
  void connect();
  void receive(const Packet& packet);
  void begin_streaming();
  void apply(std::string_view bytes);
  void acknowledge();
  void tick();
  void fail();

  NodeProcess& node_;
  DataSet& data_;
  server::Role role_;
  Socket socket_;
  Timer retry_;
  Timer ticker_;
  Micros retry_delay_{};
  Instant heard_;
  bool up_ = false;
  std::optional<ReplOffset> epoch_begins_at_;
  std::optional<ReplOffset> pretended_;
};

}  // namespace redoubt::sim
