#include "server/data/keyspace/object.h"

namespace redoubt::server {

std::string_view type_name(ValueType type) {
  constexpr std::string_view kNames[] = {"string", "list",      "set",       "zset",     "hash",
                                         "stream", "MBbloom--", "MBbloomCF", "vectorset"};
  return kNames[static_cast<int>(type)];
}

}  // namespace redoubt::server
