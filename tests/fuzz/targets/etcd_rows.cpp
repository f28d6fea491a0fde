// The topology's keys in etcd, one "<key> <value>" on each line. What is read must read the same once it is written.
#include "common/base/split.h"
#include "sentinel/store/etcd_layout.h"
#include "tests/fuzz/target.h"

namespace redoubt::fuzz {

using namespace topology;
using sentinel::EtcdLayout;

std::vector<std::string> seeds() {
  Topology fleet{.fleet = {"fleet"}, .version = Version{1}};
  fleet.groups.put({.name = "g"});
  fleet.clusters.put({.name = "c"});
  fleet.jobs.put({.id = {"j"}});
  fleet.history.put({.id = EventId{1}});
  std::string text;
  const std::vector<EtcdLayout::Writes> plan = EtcdLayout("t").plan(fleet, "id");
  for (const sentinel::etcd::Write& write : plan.front()) text += write.key + " " + *write.value + "\n";
  return {text, text + "t/staged/id/groups/g \nt/index 3 id\n"};
}

bool run(std::string_view input) {
  EtcdLayout layout("t");
  for (const std::string_view line : split(input, '\n')) {
    const std::size_t space = line.find(' ');
    sentinel::etcd::Pair pair{std::string(line.substr(0, space))};
    if (space != std::string_view::npos) pair.value = line.substr(space + 1);
    layout.note(std::move(pair));
  }
  if (!layout.read()) return false;
  if (layout.topology().fleet.empty()) return true;
  EtcdLayout copy("t");
  for (const EtcdLayout::Writes& writes : copy.plan(layout.topology(), "id")) {
    for (const sentinel::etcd::Write& write : writes) copy.note({write.key, write.value});
  }
  REDOUBT_CHECK(copy.read().ok() && !copy.lacks_rows() && copy.topology() == layout.topology());
  return true;
}

}  // namespace redoubt::fuzz
