#include "server/data/keyspace/db.h"

#include "server/data/keyspace/context.h"

namespace redoubt::server {

UnixMillis Db::now() const { return context_.now; }

Db::Lapsed Db::lapsed(Slot slot) const {
  if (context_.running.from_stream) return Lapsed::kLive;
  return context_.may_drop(slot) ? Lapsed::kDelete : Lapsed::kHidden;
}

Record* Db::find_quietly(const Key& key) {
  Record* record = table_.find(key);
  if (record == nullptr || !record->expired(context_.now)) [[likely]] {
    return record;
  }
  const Lapsed fate = lapsed(key.slot);
  if (fate == Lapsed::kDelete) drop(key, record, Event::kExpired);
  return fate == Lapsed::kLive ? record : nullptr;
}

Record* Db::peek(const Key& key) {
  Record* record = find_quietly(key);
  if (!context_.running.reading) return record;
  ++(record == nullptr ? context_.stats.misses : context_.stats.hits);
  if (record == nullptr) notify(key, Event::kKeyMiss, "keymiss");
  return record;
}

Record* Db::find(const Key& key) {
  Record* record = peek(key);
  if (record != nullptr && !context_.running.no_touch) context_.clock.on_use(*record, !context_.running.reading);
  return record;
}

Result<Record*> Db::find(const Key& key, ValueType type) {
  Record* record = find(key);
  if (record != nullptr && record->type() != type) return wrong_type();
  return record;
}

Result<std::optional<std::string_view>> Db::string(const Key& key) {
  const Record* record = find(key);
  if (record == nullptr) return std::nullopt;
  if (record->type() != ValueType::kString) return wrong_type();
  return record->string();
}

Record* Db::put_string(const Key& key, std::string_view value, Expiry expiry) {
  return replace_with_string(key, find(key), value, expiry);
}

// A hidden key is absent for the command, yet still has a record to replace: hence the second look in these three.
Record* Db::replace_with_string(const Key& key, Record* current, std::string_view value, Expiry expiry) {
  if (current == nullptr) {
    Record* record = table_.put_string(key, context_.may_drop(key.slot) ? nullptr : table_.find(key), value, expiry);
    created(key, *record);
    return record;
  }
  const ValueType old_type = current->type();
  Record* record = table_.put_string(key, current, value, expiry);
  overwritten(key, *record, old_type);
  return record;
}

Record* Db::put_object(const Key& key, std::unique_ptr<Object> value, Expiry expiry) {
  Record* current = find_quietly(key);
  const std::optional<ValueType> old_type = current == nullptr ? std::nullopt : std::optional(current->type());
  Record* record = table_.put_object(key, current == nullptr ? table_.find(key) : current, std::move(value), expiry);
  old_type ? overwritten(key, *record, *old_type) : created(key, *record);
  return record;
}

std::span<char> Db::edit_string(const Key& key, Record* current, std::size_t size) {
  if (current == nullptr) current = replace_with_string(key, nullptr, {}, {});
  return KeyTable::string_bytes(*table_.resize_string(key, current, size));
}

Record* Db::update_string(const Key& key, Record* current, std::string_view value) {
  if (current == nullptr) return replace_with_string(key, nullptr, value, {});
  return table_.put_string(key, current, value, current->expiry());
}

bool Db::erase(const Key& key) {
  Record* record = find_quietly(key);
  if (record != nullptr) table_.erase(key, record);
  return record != nullptr;
}

Record* Db::set_expiry(const Key& key, Record* current, Expiry expiry) {
  return table_.set_expiry(key, current, expiry);
}

void Db::note_deadline(const Key& key, UnixMillis deadline) { table_.note_deadline(key.slot, deadline); }

void Db::modified(const Key& key) {
  context_.running.changed = true;
  ++context_.changes;
  context_.key_changed(*this, key);
}

void Db::notify(const Key& key, Event kind, std::string_view event, Fields fields) {
  if (!wants(kind)) [[likely]] {
    return;
  }
  if (!context_.hidden_slots[index_of(key.slot)]) context_.on_event(*this, key, event, fields);
}

bool Db::wants(Event kind) const { return (context_.wanted_events >> static_cast<int>(kind) & 1) != 0; }

void Db::fields_expired(const Key& key, Fields fields) {
  context_.stats.expired_fields += fields.size();
  notify(key, Event::kHash, "hexpired", fields);
}

void Db::erase_emptied(const Key& key) {
  table_.erase(key, table_.find(key));
  notify(key, Event::kGeneric, "del");
}

void Db::changed_by_node(const Key& key, std::span<const std::string_view> effect) {
  ++context_.changes;
  if (context_.on_effect) context_.on_effect(index_, effect);
  context_.key_changed(*this, key);
}

void Db::drop(const Key& key, Record* current, Event cause) {
  // The key's name may be a view of the record itself.
  const std::string name(key.name);
  Key kept = key;
  kept.name = name;
  table_.erase(kept, current);
  const bool expired = cause == Event::kExpired;
  ++(expired ? context_.stats.expired_keys : context_.stats.evicted_keys);
  const std::string_view effect[] = {"DEL", name};
  changed_by_node(kept, effect);
  notify(kept, cause, expired ? "expired" : "evicted");
}

void Db::created(const Key& key, Record& record) {
  context_.clock.on_create(record);
  notify(key, Event::kNew, "new");
}

void Db::overwritten(const Key& key, Record& record, ValueType old_type) {
  notify(key, Event::kOverwritten, "overwritten");
  if (record.type() != old_type) notify(key, Event::kTypeChanged, "type_changed");
}

}  // namespace redoubt::server
