#pragma once

#include <memory>

#include "common/tls/context.h"

namespace redoubt::tls {

// A daemon's context, which reloads when its files change. The loop must outlive it. Throws StartupError.
std::unique_ptr<Context> load_for_daemon(net::EventLoop& loop, const Options& options, bool serves);

}  // namespace redoubt::tls
