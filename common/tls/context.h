// Certificates, keys and trusted authorities, from which sessions are made. Loading again affects new sessions only.
// accept() and dial() may be called on any thread; the rest belongs to one.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "common/base/time.h"
#include "common/tls/options.h"

namespace redoubt::net {
class EventLoop;
}

namespace redoubt::tls {

class Session;

class Context {
 public:
  enum class Use { kDialling, kServingToo };

  static Result<std::unique_ptr<Context>> load(Options options, Use use);
  ~Context();

  // Changes nothing if it fails.
  Status reload(Options options);
  // From now on, reloads when one of the files changes. The loop must outlive the context.
  void follow_files(net::EventLoop& loop);

  std::unique_ptr<Session> accept() const;
  std::unique_ptr<Session> dial(const std::string& host) const;

  std::optional<Seconds> time_to_expiry() const;  // Of the certificate that is served.

 private:
  struct State;
  explicit Context(Use use);
  void look_at_files();

  std::unique_ptr<State> state_;
};

}  // namespace redoubt::tls
