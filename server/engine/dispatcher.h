// Takes a request through lookup, the gates and its handler, then sees to what follows: effects, held output, counters.
#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "common/base/signal.h"
#include "common/base/time.h"
#include "common/net/scheduler.h"
#include "server/data/keyspace/key.h"
#include "server/engine/call.h"
#include "server/engine/gate.h"

namespace redoubt::server {

class BufferBudget;
class Clients;
class CommandTable;
class OutputHold;
struct Registry;

class Dispatcher {
 public:
  enum class Outcome { kAnswered, kFailed, kPostponed };  // kFailed: the reply is an error.

  // What the batch parser has already worked out.
  struct Prepared {
    const Command* command;
    const Key* first_key;
  };
  struct Ran {
    Client& client;
    const Command& command;
    Argv argv;
    std::chrono::nanoseconds duration;
    std::size_t reply_bytes;
  };

  Dispatcher(Registry& registry, net::Scheduler& scheduler, const NodeFacts& facts, Databases& databases,
             Effects& effects, Clients& clients, OutputHold& output_hold);

  void add_gate(GateOrder order, Gate& gate);
  // Call when a gate may now decide otherwise. Soon after, postponed requests are tried again, and blocked clients
  // that a gate now refuses get its error.
  void reconsider() { reconsideration_.soon(); }

  // The reply goes to the client's output.
  Outcome execute(Client& client, Argv argv);
  // For a run of requests: call start_clock() before the first.
  void start_clock();
  Instant now() const { return std::chrono::time_point_cast<Micros>(clock_); }
  UnixMillis wall() const { return UnixMillis(std::chrono::floor<Millis>(clock_.time_since_epoch() + wall_offset_)); }
  Outcome execute(Client& client, Argv argv, const Prepared& prepared);

  Verdict ask_gates(const Request& request);
  Verdict ask_gate(GateOrder order, const Request& request);
  Request request_for(Client& client, const Command& command, Argv argv);
  // Without the gates, for a request that has passed them.
  Outcome run(const Request& request, const Key* first_key = nullptr);
  void reject(Client& client, const Command* command, const Error& error);

  // The client's wait for keys ends unserved: with `failure` as its reply, or else as if its time were up.
  void count_unserved(Client& client, const Command& command, const Error* failure = nullptr);

  // For changes to the data that no command makes, such as expiry. Their effects are delivered as one unit.
  void run_chore(FunctionRef<void()> chore);

  // The effects of this proxied client's next commands are delivered as one unit, so that one record serves them all.
  // It lasts until end_long_unit(), a chore, or a change that others wait for. Nothing else may run meanwhile.
  void begin_long_unit(Client& client) { long_unit_of_ = &client; }
  bool is_in_long_unit(const Client& client) const { return long_unit_of_ == &client; }
  void end_long_unit();

  // A command or chore is on the stack. Tasks, timers and links see that only if they are urgent: see net::Scheduler.
  bool busy() const { return depth_ > 0; }
  Client* running_client() const { return running_client_; }  // The outermost; null in a chore.
  bool shows_cluster() const;  // False while it serves a proxy's client, to whom a cluster is one server.

  CallContext context;
  BufferBudget* budget = nullptr;  // If set, a read whose reply outgrows it is refused.

  // If set, it is asked about each request that has run and changed nothing. True lets the reply leave unheld.
  std::function<bool(const Request&)> may_answer_at_once;

  struct Stats {
    std::uint64_t commands = 0;
    std::uint64_t error_replies = 0;
    std::map<std::string, std::uint64_t, std::less<>> errors_by_code;
  };
  Stats stats;

  // After each command, nested ones too, that took at least `slow` or while `observers` is above zero.
  Signal<const Ran&> ran;
  std::chrono::nanoseconds slow = std::chrono::nanoseconds::max();
  int observers = 0;
  Signal<const Request&> starting;  // Only while `observers` is above zero.
  // The outermost command or chore is over and its effects are delivered. Only after settle_soon().
  Signal<> settling;
  void settle_soon() { unsettled_ = true; }
  Signal<> reconsidering;

 private:
  using TimePoint = std::chrono::steady_clock::time_point;

  Status run_read(Call& call) const;
  Outcome queue(const Request& request);
  void count(const Request& request, TimePoint started, std::size_t reply_bytes);
  void count_call(Client& client, const Command& command, std::chrono::nanoseconds duration);
  void count_error(const Error& error);
  void replicate_verbatim(const Request& request, int db);
  void finish_unit(Client* source);

  net::Scheduler& scheduler_;
  CommandTable& commands_;
  Effects& effects_;
  Clients& clients_;
  OutputHold& output_hold_;
  KeyspaceContext& keyspace_;
  std::vector<std::pair<GateOrder, Gate*>> gates_;
  int depth_ = 0;
  Client* running_client_ = nullptr;
  Client* long_unit_of_ = nullptr;
  bool unsettled_ = false;
  bool settling_ = false;
  net::DeferredTask reconsideration_;
  TimePoint clock_;  // Read once a command: each starts when the one before ended.
  std::chrono::nanoseconds wall_offset_{};
};

}  // namespace redoubt::server
