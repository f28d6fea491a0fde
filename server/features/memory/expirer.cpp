#include "server/features/memory/expirer.h"

#include <string>
#include <vector>

#include "common/config/settings.h"
#include "server/data/keyspace/databases.h"
#include "server/engine/dispatcher.h"
#include "server/engine/info.h"

namespace redoubt::server {
namespace {

constexpr Micros kSlice{250};

}  // namespace

Expirer::Expirer(Server& server) : server_(server), next_slice_(server.loop()) {
  server.settings().add({.name = "active-expire-effort",
                         .value = config::integer(effort_, 1, 10),
                         .help = "How much time goes to finding expired keys, from 1 to 10."});
  server.tick.connect([this] {
    if (!next_slice_.pending()) run_slice();
  });
  // The slot's deadline was taken from a table that may be about to serve another database.
  server.keyspace().keys_leaving.connect([this](Db& db, const SlotMask*) {
    if (slot_ && db.index() == db_) db.table().note_deadline(*std::exchange(slot_, std::nullopt), UnixMillis::min());
  });
  server.info().add("Stats",
                    [this](InfoWriter& info) { info.field("expire_cycle_cpu_milliseconds", spent_.count() / 1000); });
}

void Expirer::run_slice() {
  if (!server_.keyspace().may_drop() || server_.dispatcher().busy()) return;
  const Instant started = monotonic_now();
  Yield yield;
  bool more = true;
  Micros took{0};
  for (; more && took < kSlice; took = monotonic_now() - started) more = step(yield);
  spent_ += took;
  server_.took("expire-cycle", took);
  if (!more) return;
  // While much of what it sees has expired it takes a quarter of the time, or more with a higher effort.
  const bool fruitful = yield.due * 50 >= yield.seen;
  next_slice_.after(kSlice * (fruitful ? 3 : 19) / effort_, [this] { run_slice(); });
}

bool Expirer::step(Yield& yield) {
  Db& db = server_.db(db_);
  if (!slot_) {
    slot_ = db.table().size() == 0 ? std::nullopt : db.table().take_due_slot(next_slot_, wall_now());
    position_ = 0;
    if (!slot_) {
      next_slot_ = 0;
      db_ = (db_ + 1) % server_.databases().count();
      return db_ != 0;
    }
    next_slot_ = index_of(*slot_) + 1;
  }
  if (server_.keyspace().may_drop(*slot_)) {
    sweep_segment(db, yield);
  } else {
    db.table().note_deadline(*std::exchange(slot_, std::nullopt), UnixMillis::min());
  }
  return true;
}

void Expirer::sweep_segment(Db& db, Yield& yield) {
  const Slot slot = *slot_;
  const UnixMillis now = wall_now();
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
    server_.dispatcher().run_chore([&] {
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
