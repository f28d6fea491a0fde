// The proxy's link to the sentinels: it follows the routes of one group or cluster.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/base/signal.h"
#include "common/net/event_loop.h"
#include "common/tunnel/routes.h"

namespace redoubt::proxy {

class Directory {
 public:
  struct Options {
    std::vector<net::Address> sentinels;
    std::string name;  // Of a group or a cluster.
    std::string user;
    std::string password;
    const tls::Context* tls = nullptr;
    std::optional<tunnel::Routes> remembered;  // From an earlier run, for use until a sentinel answers.
  };

  Directory(net::EventLoop& loop, Options options);
  ~Directory();

  // Connect to the signals first: remembered routes are announced from inside this call.
  void start();
  std::size_t sentinels_reached() const;

  Signal<const tunnel::Routes&> changed;
  Signal<const std::string&> troubled;  // Why no sentinel gives routes, or nothing once one does again.

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace redoubt::proxy
