// An HTTP and HTTPS client on an EventLoop. Each fetch has a connection of its own, and redirects are not followed.
// - Callbacks run on the loop's thread and never from inside start().
// - Destroying a Fetch cancels it; that is safe from inside one of its callbacks.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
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

struct FetchRequest {
  std::string method = "GET";
  std::string url;  // http:// or https://.
  Headers headers;
  std::string body;
  Millis timeout{10'000};  // For the whole exchange; with on_data, for each silence. Zero means none.
  std::size_t max_body_bytes = 64 * 1024 * 1024;
  // If set, the body of a 2xx answer comes here, piece by piece, instead of in the Response.
  std::function<void(std::string_view)> on_data;
  const tls::Context* tls = nullptr;  // For https. With none, the system's authorities must vouch for the server.
};

class Fetch {
 public:
  // Any status is a Response; an Error means that no whole answer came.
  using OnDone = std::function<void(Result<Response>)>;

  [[nodiscard]] static std::unique_ptr<Fetch> start(net::EventLoop& loop, FetchRequest request, OnDone on_done);
  ~Fetch();

 private:
  class Transfer;
  explicit Fetch(std::shared_ptr<Transfer> transfer);
  std::shared_ptr<Transfer> transfer_;
};

// Whether fetching this URL could be tried. The error does not repeat the URL, which may hold a secret.
Status check_url(std::string_view url);
// Percent-encodes text for use as one path segment or query value.
std::string url_encode(std::string_view text);

}  // namespace redoubt::http
