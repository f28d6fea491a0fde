#include "server/features/types/collection/limits.h"

#include <limits>

#include "common/config/settings.h"

namespace redoubt::server {

void add_packing_settings(config::Settings& settings) {
  constexpr std::int64_t kMost = std::numeric_limits<std::int64_t>::max();
  using Int = std::numeric_limits<std::int32_t>;
  PackingLimits& limits = packing_limits;
  settings.add({.name = "hash-max-listpack-entries",
                .alias = "hash-max-ziplist-entries",
                .value = config::integer(limits.hash.entries, 0, kMost),
                .help = "The most fields that a packed hash holds."});
  settings.add({.name = "hash-max-listpack-value",
                .alias = "hash-max-ziplist-value",
                .value = config::bytes(limits.hash.value_bytes, 0, kMost),
                .help = "The longest name or value that a packed hash holds."});
  settings.add({.name = "set-max-intset-entries",
                .value = config::integer(limits.intset_entries, 0, kMost),
                .help = "The most members that a packed set of integers holds."});
  settings.add({.name = "set-max-listpack-entries",
                .value = config::integer(limits.set.entries, 0, kMost),
                .help = "The most members that any other packed set holds."});
  settings.add({.name = "set-max-listpack-value",
                .value = config::integer(limits.set.value_bytes, 0, kMost),
                .help = "The longest member that a packed set holds."});
  settings.add({.name = "zset-max-listpack-entries",
                .alias = "zset-max-ziplist-entries",
                .value = config::integer(limits.sorted_set.entries, 0, kMost),
                .help = "The most members that a packed sorted set holds."});
  settings.add({.name = "zset-max-listpack-value",
                .alias = "zset-max-ziplist-value",
                .value = config::bytes(limits.sorted_set.value_bytes, 0, kMost),
                .help = "The longest member that a packed sorted set holds."});
  settings.add({.name = "list-max-listpack-size",
                .alias = "list-max-ziplist-size",
                .value = config::integer(limits.list_chunk, Int::min(), Int::max()),
                .help = "The most elements in one chunk of a list, or -1 to -5 for chunks of 4, 8, 16, 32 or 64 KB."});
  settings.add({.name = "list-compress-depth",
                .value = config::integer(limits.list_compress_depth, 0, Int::max()),
                .help = "Compresses all but this many chunks at each end of a list; 0 compresses none."});
}

}  // namespace redoubt::server
