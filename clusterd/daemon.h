#pragma once

#include <memory>

#include "clusterd/options.h"
#include "common/net/machine.h"

namespace redoubt::clusterd {

// The cluster daemon's parts, wired together. It serves for as long as it exists.
class Daemon {
 public:
  Daemon(const net::Machine& machine, const Options& options);  // Throws StartupError.
  ~Daemon();

 private:
  class Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace redoubt::clusterd
