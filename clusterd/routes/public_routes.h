// What the daemon serves to anyone, outside /api/v1: health checks and the web UI's files.
#pragma once

#include <memory>

#include "common/http/server.h"

namespace redoubt::clusterd {

struct Context;
struct Target;

void serve_public(const Context& context, const Target& target, const std::shared_ptr<http::Responder>& responder);

// For every answer: a strict content security policy, and no caching unless the answer says otherwise.
void add_common_headers(http::Response& response);

}  // namespace redoubt::clusterd
