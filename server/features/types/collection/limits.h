#pragma once

#include <cstddef>
#include <cstdint>

namespace redoubt::config {
class Settings;
}

namespace redoubt::server {

// How large a collection may grow in its packed form. These are settings, with Redis's defaults.
struct PackingLimits {
  struct Listpacked {
    std::int64_t entries;
    std::int64_t value_bytes;

    bool allow_count(std::size_t count) const { return count <= static_cast<std::size_t>(entries); }
    bool allow_value(std::size_t bytes) const { return bytes <= static_cast<std::size_t>(value_bytes); }
  };

  Listpacked hash = {512, 64};
  Listpacked set = {128, 64};
  Listpacked sorted_set = {128, 64};
  std::int64_t intset_entries = 512;
  std::int64_t list_chunk = -2;          // Elements in a chunk, or -1 to -5 for 4 KB to 64 KB.
  std::int64_t list_compress_depth = 0;  // Chunks at each end that stay uncompressed. 0 compresses nothing.
};

// One for the process, because a value holds no reference to its node. They decide only how a value is encoded.
inline constinit PackingLimits packing_limits;

void add_packing_settings(config::Settings& settings);

}  // namespace redoubt::server
