// One sentinel's attempt at a switchover of stock servers: stop the primary's writes, let the target catch up, promote
// it.
// - The switchover is complete only once the target has been seen as a primary.
// - Writes stop by CLIENT PAUSE. Without the right to that, the primary is parked: made a replica of port 0, where
//   nothing can answer, so that it refuses writes, keeps its data, and goes on feeding its replicas.
// - It undoes nothing. After an abort the supervisor, of any sentinel, puts both servers back.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "sentinel/nodes/stock_watch.h"

namespace redoubt::sentinel {

class GroupWatch;

class StockSwitchover : public std::enable_shared_from_this<StockSwitchover> {
 public:
  // For the group's present intent, which the result must not outlive.
  static std::shared_ptr<StockSwitchover> start(GroupWatch& owner);
  explicit StockSwitchover(GroupWatch& owner);

  // The intent's completion or its abort, once either is due.
  std::optional<Change> outcome() const;

 private:
  enum class Stage { kCheckingServers, kStoppingWrites, kCatchingUp, kPromoting };

  void advance();
  void stop_writes();
  void read_last_offset();
  void promote();
  bool is_overdue() const;
  // For replies, which may come after the switchover has ended.
  template <typename Handler>
  auto while_alive(Handler handler);

  GroupWatch& owner_;
  Io& io_;
  Switchover intent_;
  StockWatch& primary_;
  StockWatch& target_;
  Alarm alarm_;
  Instant began_;
  Stage stage_ = Stage::kCheckingServers;
  StockInfo last_;  // The primary's, with its writes stopped.
  std::string failure_;
};

}  // namespace redoubt::sentinel
