#pragma once

namespace redoubt::clusterd {

struct Options;

// Serves until SIGINT or SIGTERM. Throws StartupError.
void run_daemon(const Options& options);

}  // namespace redoubt::clusterd
