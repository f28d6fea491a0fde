// How a search command reaches every group of a cluster. fleet/search has the implementation.
#pragma once

#include <functional>
#include <vector>

#include "common/base/result.h"
#include "common/resp/value.h"
#include "common/resp/writer.h"

namespace redoubt::server {

class Call;

class FanOut {
 public:
  using Merge = std::function<void(std::vector<resp::Value>& parts, resp::Writer& reply)>;

  virtual ~FanOut() = default;

  virtual bool is_needed(const Call& call) const = 0;  // The call must go to every group, by ask_all().
  virtual bool is_part(const Call& call) const = 0;    // The call is this group's share of such a command.
  // Suspends the client. A group that does not answer gives an error as its part.
  virtual Status ask_all(Call& call, Merge merge) = 0;
};

}  // namespace redoubt::server
