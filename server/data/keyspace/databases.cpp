#include "server/data/keyspace/databases.h"

#include "server/data/keyspace/disposal.h"

namespace redoubt::server {
namespace {

void dispose_table(KeyTable table) {
  if (table.size() > 0) dispose_later(std::make_shared<KeyTable>(std::move(table)));
}

}  // namespace

void Databases::create(int count) {
  tables_.resize(count);
  for (int index = 0; index < count; ++index) dbs_.emplace_back(index, tables_[index], context_);
}

std::size_t Databases::visible_keys(int index) const {
  std::size_t keys = tables_[index].size();
  if (keys == 0 || context_.hidden_slots.none()) return keys;
  for (std::size_t slot = 0; slot < kSlotCount; ++slot) {
    if (context_.hidden_slots[slot]) keys -= tables_[index].size_of(static_cast<Slot>(slot));
  }
  return keys;
}

std::size_t Databases::total_keys() const {
  std::size_t keys = 0;
  for (const KeyTable& table : tables_) keys += table.size();
  return keys;
}

void Databases::flush(int index) {
  context_.changes += tables_[index].size();
  exchange(index, KeyTable());
}

void Databases::drop_slots(const SlotMask& slots) {
  Db& db = dbs_.front();
  context_.keys_leaving(db, &slots);
  KeyTable detached = db.table().detach(slots);
  context_.changes += detached.size();
  dispose_table(std::move(detached));
  context_.slots_dropped(slots);
}

void Databases::replace(Keyspace loaded) {
  REDOUBT_CHECK(loaded.size() == tables_.size());
  for (int index = 0; index < count(); ++index) exchange(index, std::move(loaded[index]));
}

void Databases::swap(int first, int second) {
  for (const int index : {first, second}) context_.keys_leaving(dbs_[index], nullptr);
  std::swap(tables_[first], tables_[second]);
  ++context_.changes;
  for (const int index : {first, second}) context_.keys_replaced(dbs_[index]);
}

void Databases::exchange(int index, KeyTable table) {
  context_.keys_leaving(dbs_[index], nullptr);
  std::swap(tables_[index], table);
  dispose_table(std::move(table));
  context_.keys_replaced(dbs_[index]);
}

}  // namespace redoubt::server
