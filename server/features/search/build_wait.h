// Makes a search wait while its index is still reading the keys that existed before it. A long build is not waited
// for, since that would tie up an application's connections: FT.SEARCH then answers TRYAGAIN.
#pragma once

#include "common/base/clock.h"
#include "server/engine/gate.h"

namespace redoubt::server {

class Dispatcher;
class Indexes;

class BuildWait final : public Gate {
 public:
  BuildWait(const Clock& clock, Dispatcher& dispatcher, const Indexes& indexes);

  void on_build_begun();
  void on_progress();
  Verdict admit(const Request& request) override;

 private:
  const Clock& clock_;
  Dispatcher& dispatcher_;
  const Indexes& indexes_;
  Instant patience_ends_;
  std::size_t building_ = 0;
};

}  // namespace redoubt::server
