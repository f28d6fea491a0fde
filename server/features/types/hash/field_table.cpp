#include "server/features/types/hash/field_table.h"

#include <absl/container/btree_set.h>

namespace redoubt::server {
namespace {

using Appointment = std::pair<UnixMillis, const StoredField*>;

StoredField* create_field(std::string_view name, std::string_view value, std::optional<UnixMillis> deadline) {
  void* const block = blocks::allocate(StoredField::size_for(name, value, deadline.has_value()));
  char* const end =
      sized_bytes::write(sized_bytes::write(static_cast<char*>(block) + sizeof(StoredField), name), value);
  if (deadline) {
    const std::int64_t millis = count_of(*deadline);
    std::memcpy(end, &millis, sizeof millis);
  }
  return new (block) StoredField{deadline.has_value()};
}

}  // namespace

struct FieldTable::Schedule : absl::btree_set<Appointment> {};

FieldTable::FieldTable() = default;
FieldTable::~FieldTable() = default;

const StoredField* FieldTable::first_to_expire() const { return schedule_ ? schedule_->begin()->second : nullptr; }

std::size_t FieldTable::count_overdue(UnixMillis now) const {
  if (!schedule_) return 0;
  return static_cast<std::size_t>(std::distance(schedule_->begin(), schedule_->lower_bound({now, nullptr})));
}

std::size_t FieldTable::memory_usage() const {
  // A B-tree's nodes are about three quarters full.
  const std::size_t schedule_bytes = schedule_ ? schedule_->size() * sizeof(Appointment) * 4 / 3 : 0;
  return sizeof *this + fields_.allocated_bytes() + schedule_bytes;
}

void FieldTable::schedule(const StoredField& field) {
  if (!field.has_deadline) return;
  if (!schedule_) schedule_ = std::make_unique<Schedule>();
  schedule_->emplace(*field.deadline(), &field);
}

void FieldTable::unschedule(const StoredField& field) {
  if (!field.has_deadline) return;
  schedule_->erase({*field.deadline(), &field});
  if (schedule_->empty()) schedule_.reset();
}

bool FieldTable::set(std::string_view name, std::string_view value, std::optional<UnixMillis> deadline) {
  const std::uint64_t hash = hash_bytes(name);
  StoredField* const old = fields_.find(name, hash);
  if (old != nullptr && old->value().size() == value.size() && old->deadline() == deadline) {
    if (!value.empty()) std::memmove(const_cast<char*>(old->value().data()), value.data(), value.size());
    return false;
  }
  StoredField* const field = create_field(name, value, deadline);
  schedule(*field);
  if (old == nullptr) {
    fields_.insert(hash, field);
    return true;
  }
  unschedule(*old);
  fields_.replace(hash, old, field);
  blocks::release(old, old->byte_size());
  return false;
}

bool FieldTable::erase(std::string_view name) {
  const std::uint64_t hash = hash_bytes(name);
  StoredField* const field = fields_.find(name, hash);
  if (field == nullptr) return false;
  unschedule(*field);
  fields_.destroy(hash, field);
  return true;
}

std::uint32_t FieldTable::compact(std::uint32_t cursor) {
  return fields_.compact(cursor, [this](const StoredField& old, const StoredField& copy) {
    schedule(copy);
    unschedule(old);
  });
}

}  // namespace redoubt::server
