#include <gtest/gtest.h>

#include <cstdint>
#include <vector>

#include "server/features/memory/ceilings.h"
#include "server/features/memory/pressure.h"

namespace redoubt::server {
namespace {

using Level = Pressure::Level;
constexpr std::int64_t kMb = 1 << 20;

Ceiling with_room(std::int64_t megabytes) { return {Ceiling::Kind::kCgroup, 512 * kMb, (512 - megabytes) * kMb}; }

TEST(Pressure, StopsAtTheReserveAndResumesALittleAboveIt) {
  EXPECT_EQ(Pressure().after(with_room(32), 400 * kMb).level, Level::kNone);
  const Pressure full = Pressure().after(with_room(31), 400 * kMb);
  EXPECT_EQ(full.level, Level::kFull);
  EXPECT_EQ(full.after(with_room(33), 400 * kMb).level, Level::kFull);
  EXPECT_EQ(full.after(with_room(34), 400 * kMb).level, Level::kNone);
}

TEST(Pressure, HolesAreFilledAgainWhileHalfOfTheReserveIsLeft) {
  const Pressure refilling = Pressure().after(with_room(31), 400 * kMb).after(with_room(31), 300 * kMb);
  EXPECT_FALSE(refilling.refuses_writes());
  EXPECT_EQ(refilling.after(with_room(31), 400 * kMb).level, Level::kFull);
  EXPECT_EQ(refilling.after(with_room(15), 320 * kMb).level, Level::kCritical);
}

TEST(Ceilings, FindsACgroupBelowTheRootOfItsMount) {
  const auto found = find_cgroups("5:cpu:/other\n4:cpu,memory:/box/a:b\n",
                                  "40 36 0:36 /box /mnt/memory rw shared:1 - cgroup cgroup rw,cpu,memory\n");
  ASSERT_GE(found.size(), 2U);
  EXPECT_EQ(found[0], (CgroupDirectory{"/mnt/memory/a:b", false}));
  EXPECT_EQ(found[1], (CgroupDirectory{"/mnt/memory", false}));
}

TEST(Ceilings, AFigureIsFoundByItsWholeName) {
  EXPECT_EQ(parse_figure("inactive_file 7\nactive_file_x 8\nactive_file 9\n", "active_file"), 9);
  EXPECT_EQ(parse_figure("VmSize:\t   12 kB\n", "VmSize:"), 12 * 1024);
  EXPECT_EQ(parse_figure("limit 9223372036854771712\n", "limit"), std::nullopt);
}

}  // namespace
}  // namespace redoubt::server
