#include "server/fleet/cluster/slot_usage.h"

#include "server/data/keyspace/key_table.h"

namespace redoubt::server {
namespace {

// A sample misses the one big key among small ones, so every key counts in slots up to this size.
constexpr std::size_t kKeysVisited = 1024;
constexpr std::size_t kElementsSampled = 16;

}  // namespace

void SlotLoad::age(Instant now) {
  if (now - aged_at_ < kHalfLife) return;
  aged_at_ = now;
  for (std::uint32_t& count : recent_) count /= 2;
}

std::uint64_t slot_memory(const KeyTable& table, Slot slot) {
  const HashIndex<Record>& index = table.index_at(slot);
  if (index.size() == 0) return 0;
  std::uint64_t bytes = 0;
  std::uint64_t visited = 0;
  std::uint32_t cursor = 0;
  do {
    cursor = index.scan_segment(cursor, [&](const Record* record) {
      bytes += record->memory_usage(kElementsSampled);
      ++visited;
    });
  } while (cursor != 0 && visited < kKeysVisited);
  const double scale = static_cast<double>(index.size()) / static_cast<double>(visited);
  return static_cast<std::uint64_t>(static_cast<double>(bytes) * scale) + index.memory_usage();
}

std::uint64_t count_slot_memory(const KeyTable& table, Slot slot, std::uint32_t& cursor) {
  const HashIndex<Record>& index = table.index_at(slot);
  if (index.size() == 0) return cursor = 0;
  std::uint64_t bytes = cursor == 0 ? index.memory_usage() : 0;
  cursor = index.scan_segment(cursor, [&](const Record* record) { bytes += record->memory_usage(0); });
  return bytes;
}

}  // namespace redoubt::server
