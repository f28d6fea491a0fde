#include "common/base/service_manager.h"

#include <systemd/sd-daemon.h>

#include <system_error>

#include "common/base/log.h"

namespace redoubt {

void notify_ready() {
  if (const int result = sd_notify(/*unset_environment=*/0, "READY=1"); result < 0) {
    log::warn("cannot tell the service manager that start-up is over: {}", std::generic_category().message(-result));
  }
}

}  // namespace redoubt
