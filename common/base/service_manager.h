#pragma once

namespace redoubt {

// Tells systemd that start-up is over. Does nothing unless NOTIFY_SOCKET is set.
void notify_ready();

}  // namespace redoubt
