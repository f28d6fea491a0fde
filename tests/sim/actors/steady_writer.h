// An application that writes to the first group all the time, one write after another, and notes how long it waits.
// It hears of a new primary at once, and then gives up on the old one.
#pragma once

#include <memory>
#include <vector>

#include "tests/sim/actors/resp_client.h"
#include "tests/sim/checks/topology_watch.h"

namespace redoubt::sim {

class SteadyWriter {
 public:
  static constexpr Millis kStall{50};

  SteadyWriter(Fleet& fleet, TopologyWatch& watch, Micros thought);

  void stop() { stopped_ = true; }
  void resume();
  // These two are of the waits between one acknowledged write and the next, from `since` until now.
  Micros longest_gap(Instant since) const;
  double stalled_share(Instant since) const;  // Of the time, in gaps longer than kStall.
  std::size_t writes_missing_from(const NodeHost& host) const;

 private:
  struct Acknowledged {
    std::size_t number = 0;
    Instant at;
  };

  NodeHost& primary() const { return *watch_.primary_of(&watch_.topology().groups.front()); }
  std::vector<Micros> gaps(Instant since) const;
  void write();

  Fleet& fleet_;
  TopologyWatch& watch_;
  const Micros thought_;
  const NodeHost* host_ = nullptr;
  std::unique_ptr<RespClient> connection_;
  std::size_t last_number_ = 0;
  std::vector<Acknowledged> acknowledged_;
  bool stopped_ = false;
};

}  // namespace redoubt::sim
