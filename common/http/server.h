// An HTTP/1.1 server on an EventLoop. A connection has one request under way at a time.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string_view>

#include "common/base/result.h"
#include "common/base/time.h"
#include "common/http/message.h"

namespace redoubt::net {
class EventLoop;
}

namespace redoubt::tls {
class Context;
}

namespace redoubt::http {

struct ServerLimits {
  std::size_t header_bytes = 16 * 1024;
  std::size_t body_bytes = 1024 * 1024;
  Millis request_time{10'000};  // From a request's first byte to its last.
  Millis idle_time{60'000};
  std::size_t connections = 1024;
  std::size_t stream_backlog_bytes = 4 * 1024 * 1024;  // A stream's reader that is further behind is dropped.
};

// Answers one request, now or later. Once the client has gone, every call does nothing.
class Responder {
 public:
  virtual ~Responder() = default;

  virtual void respond(Response response) = 0;
  // Instead of respond(): sends `start`, and keeps the body open for send() until either side closes.
  virtual void begin_stream(Response start) = 0;
  virtual void send(std::string_view bytes) = 0;
  virtual void close() = 0;
  virtual bool is_open() const = 0;
};

class Server {
 public:
  struct Handlers {
    std::function<void(Request, std::shared_ptr<Responder>)> on_request;
    // Words the answer to a request that is malformed or past a limit. `partial` has what was read of its head.
    std::function<Response(int status, std::string_view reason, const Request& partial)> on_refusal;
    std::function<void(Response&)> on_response;  // If set, may add to every answer.
  };

  // With a context it serves HTTPS.
  static Result<std::unique_ptr<Server>> open(net::EventLoop& loop, const net::Address& address, ServerLimits limits,
                                              Handlers handlers, const tls::Context* tls = nullptr);
  virtual ~Server() = default;

  virtual const net::Address& address() const = 0;
};

// "Not Found" for 404.
std::string_view reason_phrase(int status);

}  // namespace redoubt::http
