#include "server/features/memory/compactor.h"

#include <algorithm>

#include "common/config/settings.h"
#include "common/memory/blocks.h"
#include "server/data/keyspace/databases.h"
#include "server/data/keyspace/disposal.h"
#include "server/engine/info.h"
#include "server/engine/ticker.h"

namespace redoubt::server {
namespace {

constexpr Micros kCompactionSlice{250};
constexpr Micros kRest{1000};
constexpr std::size_t kLeastGain = 4 << 20;

}  // namespace

Compactor::Compactor(Registry& registry, net::Scheduler& scheduler, const net::Threads& threads, Ticker& ticker,
                     Databases& databases)
    : clock_(scheduler), threads_(threads), databases_(databases), took_(registry.took), next_slice_(scheduler) {
  registry.settings.add({.name = "activedefrag",
                         .value = config::boolean(enabled_),
                         .help = "Whether to move values together, in the background, once deletions leave gaps."});
  ticker.tick.connect([this] {
    passing_ = enabled_ && (passing_ || worth_a_pass());
    if (!next_slice_.pending()) run_slice();
  });
  registry.info.add("Memory", [this](InfoWriter& info) { info.field("active_defrag_running", passing_ ? 1 : 0); });
  registry.info.add("Stats",
                    [this](InfoWriter& info) { info.field("total_active_defrag_time", spent_.count() / 1000); });
}

bool Compactor::worth_a_pass() {
  const auto [in_slabs, vacant] = blocks::usage();
  left_vacant_ = std::min(left_vacant_, vacant);
  slabs_before_pass_ = in_slabs;
  return vacant - left_vacant_ > std::max(kLeastGain, in_slabs / 6) && disposals_pending() == 0;
}

void Compactor::run_slice() {
  if (!passing_ || threads_.forks().running > 0) return;
  const Instant started = clock_.now();
  Micros took{0};
  for (; passing_ && took < kCompactionSlice; took = clock_.now() - started) step();
  spent_ += took;
  took_("active-defrag-cycle", took);
  if (passing_) next_slice_.after(kRest, [this] { run_slice(); });
}

void Compactor::step() {
  KeyTable& table = databases_[db_].table();
  if (!keys_.empty()) {
    const Key key(keys_.back());
    Record* record = table.find(key);
    if (record != nullptr && position_ == 0) record = table.compact(key, record);
    position_ = record == nullptr || record->object() == nullptr ? 0 : record->object()->compact(position_);
    if (position_ == 0) keys_.pop_back();
  } else if (!scanned_) {
    cursor_ = table.scan(cursor_, [this](const Record* record) { keys_.emplace_back(record->name()); });
    scanned_ = cursor_ == 0;
  } else {
    scanned_ = false;
    db_ = (db_ + 1) % databases_.count();
    passing_ = db_ != 0;
    if (!passing_) end_pass();
  }
}

// Deletions made during a pass leave gaps behind it, so only one that gained little shows what cannot be freed.
void Compactor::end_pass() {
  const auto [in_slabs, vacant] = blocks::usage();
  left_vacant_ = in_slabs + kLeastGain > slabs_before_pass_ ? vacant : 0;
}

}  // namespace redoubt::server
