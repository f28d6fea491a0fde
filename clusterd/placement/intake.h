// Learns who is at each address before the topology names them, and guards their data and the group's.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "clusterd/api/problem.h"
#include "common/topology/group.h"

namespace redoubt::clusterd {
class Fleet;
class NodeLinks;
}  // namespace redoubt::clusterd

namespace redoubt::clusterd::placement {

struct Newcomer {
  net::Address address;
  std::string field;        // Where the request named it.
  bool loses_data = false;  // It will copy another node.
};

struct Intake {
  std::vector<Newcomer> newcomers;
  std::string group;                // The one that they join. Empty for a new group, whose primary is the first.
  topology::NodeSettings settings;  // Of a new group, or in place of those that the group has.
  bool is_forced = false;
  bool is_dry_run = false;  // Otherwise each newcomer that must be empty keeps itself so until it has joined.
  // Optional. Judges the newcomers as soon as they are known.
  std::function<Outcome(const std::vector<topology::Node>&)> check;
  // Optional. Called in place of `done` if a member of `group` answers from a new address, with why it is no newcomer.
  std::function<void(const topology::Node& member, const net::Address&, Problem)> on_moved_member;
};

struct Vetted {
  std::vector<topology::Node> nodes;
  std::vector<std::string> effects;  // What force has let by.
};

void vet_newcomers(const Fleet& fleet, NodeLinks& links, Intake intake,
                   std::function<void(Result<Vetted, Problem>)> done);

}  // namespace redoubt::clusterd::placement
