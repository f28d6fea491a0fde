// Ends the node in order, on SHUTDOWN, SIGTERM or SIGINT.
#pragma once

#include <functional>
#include <vector>

#include "common/base/result.h"
#include "server/core/server.h"

namespace redoubt::server {

struct ShutdownRequest {
  enum class Save { kIfConfigured, kYes, kNo };
  Save save = Save::kIfConfigured;
  bool now = false;    // Do not wait for replicas.
  bool force = false;  // Exit even if a step fails.
};

class Shutdown final : public Module {
 public:
  explicit Shutdown(Server& server);
  void start() override;

  // Steps run in the order they were added. One that fails keeps the node running, unless the request forces.
  void add_step(std::function<Status(const ShutdownRequest&)> step) { steps_.push_back(std::move(step)); }
  // Returns only on failure.
  Error exit(const ShutdownRequest& request);

  Signal<> exiting;  // Every step has passed.

 private:
  Server& server_;
  std::vector<std::function<Status(const ShutdownRequest&)>> steps_;
};

}  // namespace redoubt::server
