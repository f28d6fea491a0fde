// One run's stay in a group, as its views show it. No clock, socket or disk.
// A group can be deleted and made again under the same name, and its epochs then start afresh. The epoch stored with a
// node's data must not be carried across that, and must not be forgotten while the node may be recorded as in sync.
#pragma once

#include <optional>

#include "common/topology/node_view.h"

namespace redoubt::server {

class Tenure {
 public:
  // For a group that lists `self`: whether it may be another than the one that last did.
  bool is_broken_by(const topology::Group& group, const topology::Member& self) const;
  // Null for a view that does not list this run.
  void see(const topology::Group* group);

 private:
  struct Term {
    topology::Epoch epoch{};
    topology::RunId primary;
    topology::Revision revision{};
  };

  std::optional<Term> last_;
  bool has_left_ = false;
};

}  // namespace redoubt::server
