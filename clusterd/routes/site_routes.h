// The paths outside /api/v1: health checks and the web UI's files, which are open to anyone, and /metrics.
#pragma once

#include <functional>
#include <memory>

#include "clusterd/health/metrics.h"
#include "common/http/server.h"

namespace redoubt::clusterd {

class Access;
struct Context;

void serve_site(const Context& context, Access& access, const std::function<DaemonCounters()>& counters,
                const http::Request& request, const std::shared_ptr<http::Responder>& responder);

// For every answer: a strict content security policy, and no caching unless the answer says otherwise.
void add_common_headers(http::Response& response);

}  // namespace redoubt::clusterd
