// The kernel's files about memory. One text stands for all of them, since each parser skips the others' lines.
#include "server/features/memory/ceilings.h"
#include "tests/fuzz/target.h"

namespace redoubt::fuzz {

std::vector<std::string> seeds() {
  return {"0::/system.slice/node.service\n30 25 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw\n",
          "4:cpu,memory:/box/a\n40 36 0:36 /box /mnt/memory rw - cgroup cgroup rw,cpu,memory\nMemTotal:  2048 kB\n"};
}

bool run(std::string_view input) {
  input = input.substr(0, 2048);  // Each line is paired with every other.
  if (const auto total = server::parse_figure(input, "MemTotal:")) {
    const server::Ceiling ceiling{.limit = *total};
    REDOUBT_CHECK(ceiling.reserve() >= 0);
    REDOUBT_CHECK(ceiling.reserve() <= *total);
  }
  return !server::find_cgroups(input, input).empty();
}

}  // namespace redoubt::fuzz
