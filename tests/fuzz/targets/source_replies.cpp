// What an outside source answers to INFO and CLUSTER NODES.
#include "clusterd/sources/server_info.h"
#include "clusterd/sources/source_map.h"
#include "tests/fuzz/target.h"

namespace redoubt::fuzz {

std::vector<std::string> seeds() {
  return {
      "a 10.0.0.1:7000@17000,db1 myself,master - 0 0 1 connected 0-8000 [77->-b]\n"
      "b ::1:7001@17001 master - 0 5 2 connected 8001-16382 16383\n"
      "c :7002@17002 slave,fail a 0 5 1 disconnected\n",
      "redis_version:8.8.0\r\nrole:master\r\nslave0:ip=10.0.0.2,port=6379,state=online\r\nmodule:name=bf,ver=1\r\n"
      "cmdstat_get:calls=3\r\ngroup_nodes:db1:6379,[::1]:6380\r\ndb3:keys=5,expires=1\r\n"};
}

bool run(std::string_view input) {
  using namespace clusterd::sources;
  const ServerInfo info = parse_server_info(input);
  REDOUBT_CHECK(info.keys() >= 0);
  for (const net::Address& replica : info.replicas) REDOUBT_CHECK(net::is_host(replica.host) && replica.port != 0);
  const Result<SourceMap> map = parse_cluster_nodes(input, {"asked", 1});
  if (!map) return !info.databases.empty();
  SlotSet owned;
  for (const OutsideShard& shard : map->shards) {
    REDOUBT_CHECK(!owned.intersects(shard.slots));
    owned = std::move(owned) | shard.slots;
  }
  REDOUBT_CHECK(owned == SlotSet::all());
  return true;
}

}  // namespace redoubt::fuzz
