// Ends the node in order, on SHUTDOWN, SIGTERM or SIGINT.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "common/base/clock.h"
#include "common/base/result.h"
#include "common/base/signal.h"

namespace redoubt::net {
class Connection;
}

namespace redoubt::server {

class Client;
class Dispatcher;
struct Registry;

struct ShutdownRequest {
  enum class Save { kIfConfigured, kYes, kNo };
  Save save = Save::kIfConfigured;
  bool may_hand_over = true;
  bool now = false;    // Do not wait for replicas.
  bool force = false;  // Exit even if a step fails.
  Instant made;        // Set by Shutdown::begin().
};

// Work that comes before the steps, while the node goes on serving.
class ShutdownPrelude {
 public:
  virtual ~ShutdownPrelude() = default;
  // False if there is nothing to do. Otherwise `done` is called later, when no command is running.
  virtual bool begin(std::function<void()> done) = 0;
  virtual void cancel() = 0;
};

class Shutdown {
 public:
  // `end_process` does not return.
  Shutdown(Registry& registry, const Clock& clock, const Dispatcher& dispatcher, std::function<void()> end_process);
  ~Shutdown();

  // A second interrupt cuts a hand-over short.
  void on_signal(bool is_interrupt);
  bool interrupts_script(const Client& asker) const;

  // Steps run in the order they were added. One that fails keeps the node running, unless the request forces.
  void add_step(std::function<Status(const ShutdownRequest&)> step) { steps_.push_back(std::move(step)); }
  // Returns only on failure, or to wait for the prelude. `asker` then hears nothing more unless the shutdown fails.
  Status begin(ShutdownRequest request, Client* asker = nullptr);
  Status abort();

  ShutdownPrelude* prelude = nullptr;
  Signal<> exiting;  // Every step has passed.

 private:
  Error exit(const ShutdownRequest& request);
  void fail();

  const Clock& clock_;
  const Dispatcher& dispatcher_;
  std::function<void()> end_process_;
  std::optional<ShutdownRequest> pending_;
  std::vector<std::unique_ptr<net::Connection>> askers_;
  std::vector<std::function<Status(const ShutdownRequest&)>> steps_;
};

}  // namespace redoubt::server
