#include "server/features/memory/expirer.h"

#include <string>
#include <vector>

#include "common/config/settings.h"
#include "server/data/keyspace/databases.h"
#include "server/engine/dispatcher.h"
#include "server/engine/info.h"
#include "server/engine/ticker.h"

namespace redoubt::server {
namespace {

constexpr Micros kSlice{250};

}  // namespace

Expirer::Expirer(Registry& registry, net::Scheduler& scheduler, Ticker& ticker, Databases& databases,
                 Dispatcher& dispatcher)
    : clock_(scheduler),
      databases_(databases),
      keyspace_(databases.context()),
      dispatcher_(dispatcher),
      took_(registry.took),
      next_slice_(scheduler) {
  registry.settings.add({.name = "active-expire-effort",
                         .value = config::integer(effort_, 1, 10),
                         .help = "How much time goes to finding expired keys, from 1 to 10."});
  ticker.tick.connect([this] {
    if (!next_slice_.pending()) run_slice();
  });
  // The slot's deadline was taken from a table that may be about to serve another database.
  databases.context().keys_leaving.connect([this](Db& db, const SlotMask*) {
    if (slot_ && db.index() == db_) db.table().note_deadline(*std::exchange(slot_, std::nullopt), UnixMillis::min());
  });
  registry.info.add("Stats",
                    [this](InfoWriter& info) { info.field("expire_cycle_cpu_milliseconds", spent_.count() / 1000); });
}

void Expirer::run_slice() {
  if (!keyspace_.may_drop()) return;
  const Instant started = clock_.now();
  Yield yield;
  bool more = true;
  Micros took{0};
  for (; more && took < kSlice; took = clock_.now() - started) more = step(yield);
  spent_ += took;
  took_("expire-cycle", took);
  if (!more) return;
  // While much of what it sees has expired it takes a quarter of the time, or more with a higher effort.
  const bool fruitful = yield.due * 50 >= yield.seen;
  next_slice_.after(kSlice * (fruitful ? 3 : 19) / effort_, [this] { run_slice(); });
}

bool Expirer::step(Yield& yield) {
  Db& db = databases_[db_];
  if (!slot_) {
    slot_ = db.table().size() == 0 ? std::nullopt : db.table().take_due_slot(next_slot_, clock_.wall());
    position_ = 0;
    if (!slot_) {
      next_slot_ = 0;
      db_ = (db_ + 1) % databases_.count();
      return db_ != 0;
    }
    next_slot_ = index_of(*slot_) + 1;
  }
  if (keyspace_.may_drop(*slot_)) {
    sweep_segment(db, yield);
  } else {
    db.table().note_deadline(*std::exchange(slot_, std::nullopt), UnixMillis::min());
  }
  return true;
}

void Expirer::sweep_segment(Db& db, Yield& yield) {
  const Slot slot = *slot_;
  const UnixMillis now = clock_.wall();
  UnixMillis earliest = UnixMillis::max();
  const auto deadline_of = [](const Record& record) {
    const Expiry of_part = record.type() == ValueType::kHash ? record.object()->next_deadline() : std::nullopt;
    return std::min(record.expiry().value_or(UnixMillis::max()), of_part.value_or(UnixMillis::max()));
  };
  std::vector<std::string> due;
  position_ = db.table().index_at(slot).scan_segment(position_, [&](const Record* record) {
    ++yield.seen;
    if (const UnixMillis deadline = deadline_of(*record); deadline < now) {
      due.emplace_back(record->name());
    } else {
      earliest = std::min(earliest, deadline);
    }
  });
  if (position_ == 0) slot_.reset();
  yield.due += due.size();
  for (const std::string& name : due) {
    const Key key(name);
    // One chore each, so that replicas get single deletions and not a transaction that spans slots.
    dispatcher_.run_chore([&] {
      if (db.find_quietly(key) != nullptr && on_parts_due) on_parts_due(db, key);
    });
    const Record* left = db.table().find(key);
    if (left == nullptr) continue;
    earliest = std::min(earliest, deadline_of(*left));
    // A large hash has more to lose: come back to this slot before moving on.
    if (deadline_of(*left) < now && on_parts_due) next_slot_ = index_of(slot);
  }
  if (earliest != UnixMillis::max()) db.table().note_deadline(slot, earliest);
}

}  // namespace redoubt::server
