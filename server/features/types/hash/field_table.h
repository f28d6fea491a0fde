// The fields of a large hash: a table by name, and a B-tree of those that have a deadline, earliest first.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

#include "common/base/time.h"
#include "server/features/types/collection/member_table.h"
#include "server/features/types/collection/sized_bytes.h"

namespace redoubt::server {

// The first byte of a block that holds a field: that byte, its name, its value, then its deadline if it has one.
struct StoredField {
  bool has_deadline;

  static std::size_t size_for(std::string_view name, std::string_view value, bool has_deadline) {
    return 1 + sized_bytes::cost_of(name) + sized_bytes::cost_of(value) + (has_deadline ? sizeof(std::int64_t) : 0);
  }
  std::size_t byte_size() const { return size_for(name(), value(), has_deadline); }
  std::string_view name() const { return sized_bytes::read(reinterpret_cast<const char*>(this + 1)); }
  std::string_view value() const { return sized_bytes::read(name().end()); }
  std::optional<UnixMillis> deadline() const {
    if (!has_deadline) return std::nullopt;
    std::int64_t millis = 0;
    std::memcpy(&millis, value().end(), sizeof millis);
    return unix_millis(millis);
  }
};

class FieldTable {
 public:
  FieldTable();
  ~FieldTable();

  const MemberTable<StoredField>& fields() const { return fields_; }
  const StoredField* first_to_expire() const;
  std::size_t count_overdue(UnixMillis now) const;
  std::size_t memory_usage() const;

  // Whether the field is new. The name and the value may be those of the field that is replaced.
  bool set(std::string_view name, std::string_view value, std::optional<UnixMillis> deadline);
  bool erase(std::string_view name);
  std::uint32_t compact(std::uint32_t cursor);

 private:
  struct Schedule;

  void schedule(const StoredField& field);
  void unschedule(const StoredField& field);

  MemberTable<StoredField> fields_;
  std::unique_ptr<Schedule> schedule_;  // Null while no field has a deadline.
};

}  // namespace redoubt::server
