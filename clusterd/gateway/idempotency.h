// Makes a call that carries an Idempotency-Key run once, whichever daemon it reaches.
// A key belongs to its token. Only successes are kept: after a failure the same key may be tried again.
#pragma once

#include <functional>
#include <string>

#include "clusterd/api/route.h"
#include "clusterd/api/shared_list.h"
#include "common/base/clock.h"

namespace redoubt::clusterd {

class Idempotency {
 public:
  Idempotency(const Clock& clock, RecordStore& store) : clock_(clock), records_(store, "idempotency") {}

  // Calls `run` if the key is new, and otherwise answers the call.
  void claim(const CallPtr& call, std::string_view key, std::function<void()> run);
  // Keeps the answer to a call that ran.
  void complete(const Call& call, std::string_view key, const http::Response& response, std::function<void()> then);

 private:
  const Clock& clock_;
  SharedList records_;
};

}  // namespace redoubt::clusterd
