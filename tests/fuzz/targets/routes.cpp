// The routes that a proxy gets from a sentinel or from its file.
#include "common/tunnel/routes.h"

#include "tests/fuzz/target.h"

namespace redoubt::fuzz {

std::vector<std::string> seeds() {
  const tunnel::GroupRoute whole{"a",           "f/a/2", 1, {"10.0.0.1", 6379}, "east", {{{"::1", 6380}, "west", true}},
                                 SlotSet::all()};
  tunnel::Routes cluster{.version = 9,
                         .cluster = "c",
                         .spread = true,
                         .groups = {whole, {"b", "f/b/3", 4, {"db2", 6379}, "", {}, SlotSet::range(5, 90)}},
                         .fleet = "f",
                         .id = "f/c/5/cluster",
                         .sentinels = {{"10.0.0.1", 26379}},
                         .found_with = {"a", {{"db1", 26379}}}};
  cluster.groups[0].slots = SlotSet::all() - cluster.groups[1].slots;
  return {encode_routes(tunnel::Routes{.groups = {whole}}), encode_routes(cluster)};
}

bool run(std::string_view input) {
  const Result<tunnel::Routes> routes = tunnel::decode_routes(input);
  if (!routes) return false;
  SlotSet owned;
  for (const tunnel::GroupRoute& group : routes->groups) {
    REDOUBT_CHECK(!owned.intersects(group.slots));
    owned = std::move(owned) | group.slots;
  }
  REDOUBT_CHECK(owned == SlotSet::all());
  REDOUBT_CHECK(tunnel::decode_routes(encode_routes(*routes)).take() == *routes);
  return true;
}

}  // namespace redoubt::fuzz
