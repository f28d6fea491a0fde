#include "server/durability/replication/stock_guard.h"

#include <algorithm>
#include <utility>

#include "server/data/codecs/own_object.h"
#include "server/durability/replication/stream.h"
#include "server/engine/dispatcher.h"

namespace redoubt::server {

// Marking each key's creation is enough. A stock replica passes a mark only by a full copy, and gets none until the key
// is gone.
void StockGuard::observe() {
  harmless_from_ = std::min(harmless_from_, stream_.end());  // The stream may have restarted at a lower offset.
  if (dispatcher_.busy()) return;                            // A running script's effects are not in the stream yet.
  const std::uint64_t made = own_objects_made();
  if (std::exchange(objects_seen_, made) != made) harmless_from_ = stream_.end();
}

std::optional<std::string> StockGuard::objection(std::optional<ReplOffset> offset) {
  observe();
  if (std::optional<std::string> reason = why_not_for_stock(databases_)) return reason;
  if (!offset || *offset >= harmless_from_) return std::nullopt;
  return "the stream holds a filter or vector set that has since been deleted, so it needs a full copy";
}

}  // namespace redoubt::server
