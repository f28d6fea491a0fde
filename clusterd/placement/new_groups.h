// Chooses the spares for new groups, and for a further node. No clock, socket or disk.
// No group gets two nodes on one host, unless the whole fleet is on one.
#pragma once

#include <string>
#include <vector>

#include "clusterd/placement/layout.h"

namespace redoubt::clusterd::placement {

struct GroupOrder {
  std::vector<std::string> names;
  std::size_t size = 0;
  Demand demand;
  std::string primary_zone;
};

struct Placed {
  std::vector<topology::Party> nodes;  // A new group's primary is the first.
  std::vector<std::string> reasons;    // A sentence or two for each choice.
};

// An error is a sentence that says what is lacking.
Result<std::vector<Placed>> place_groups(Layout& layout, const GroupOrder& order);
Result<Placed> place_node(Layout& layout, const GroupLayout& group);

}  // namespace redoubt::clusterd::placement
