// How well each group protects its data, so that slots do not move to a weaker one unasked.
#pragma once

#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "common/control/node_status.h"
#include "common/net/event_loop.h"
#include "common/topology/topology.h"

namespace redoubt::clusterd {

class Fleet;
class NodeLinks;

struct Safeguards {
  topology::Durability durability = topology::Durability::kSync;
  std::vector<control::Keeping> keeps;  // Of each node that has told.
};
using SafeguardsByGroup = std::map<std::string, Safeguards>;

// Names the first step whose target is weaker than its source, and how.
Status check_not_weaker(std::span<const topology::JobStep> steps, const SafeguardsByGroup& groups);

// Of the groups that the steps name. `done` is called once, and possibly at once.
void survey_safeguards(net::EventLoop& loop, const Fleet& fleet, NodeLinks& links,
                       std::span<const topology::JobStep> steps, std::function<void(SafeguardsByGroup)> done);

std::string_view describe_keeping(control::Keeping keeps);  // "only snapshots"

}  // namespace redoubt::clusterd
