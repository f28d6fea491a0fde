// Answers SENTINEL ROUTES, and holds the calls that wait for a change.
// Routes are made once for each version of the topology, however many proxies ask, and encoded only when they differ.
#pragma once

#include <functional>
#include <list>
#include <map>
#include <string>

#include "common/tunnel/routes.h"
#include "sentinel/io/io.h"
#include "sentinel/store/store.h"

namespace redoubt::sentinel {

class RouteFeed {
 public:
  static constexpr Seconds kLongestWait{1};

  struct Query {
    std::string name;
    std::string digest;    // Of the routes that the caller has.
    std::string followed;  // See find_target().
  };
  struct Answer {
    Version version{};
    tunnel::Routes routes;
    std::string json;
    std::string digest;
  };

  RouteFeed(Io& io, const Store& store);

  // It lasts until control returns to the loop. An error is a whole reply.
  Result<const Answer*> answer(const Query& query);
  bool has_news(const Query& query);
  // Calls `done` once the query has news, or after kLongestWait.
  void wait(Query query, std::function<void()> done);
  void on_change() { review_.soon(); }

 private:
  struct Waiter {
    Query query;
    Instant deadline;
    std::function<void()> done;
  };

  void review();
  void end_overdue_waits();

  Io& io_;
  const Store& store_;
  std::map<std::string, Answer> answers_;  // By the target's id.
  std::list<Waiter> waiters_;              // By deadline.
  Alarm review_;
  Alarm deadline_;
};

}  // namespace redoubt::sentinel
