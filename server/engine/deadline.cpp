#include "server/engine/deadline.h"

namespace redoubt::server {

std::optional<TimeUnit> time_unit_of(std::string_view option) {
  constexpr std::string_view kOptions[] = {"ex", "px", "exat", "pxat"};
  for (std::size_t i = 0; i < std::size(kOptions); ++i) {
    if (equals_ignore_case(option, kOptions[i])) return static_cast<TimeUnit>(i);
  }
  return std::nullopt;
}

std::optional<UnixMillis> to_deadline(std::int64_t amount, TimeUnit unit, UnixMillis now) {
  const bool seconds = unit == TimeUnit::kSeconds || unit == TimeUnit::kUnixSeconds;
  const bool relative = unit == TimeUnit::kSeconds || unit == TimeUnit::kMillis;
  if (seconds && __builtin_mul_overflow(amount, 1000, &amount)) return std::nullopt;
  if (relative && __builtin_add_overflow(amount, count_of(now), &amount)) return std::nullopt;
  return unix_millis(amount);
}

Result<UnixMillis> read_deadline(const Call& call, std::string_view amount, TimeUnit unit) {
  const std::int64_t number = TRY(to_integer(amount));
  const std::optional<UnixMillis> deadline = to_deadline(number, unit, call.db.now());
  if (number <= 0 || !deadline) return invalid_expire_time(call.command.name);
  return *deadline;
}

bool already_past(const Call& call, const Key& key, UnixMillis deadline) {
  return deadline <= call.db.now() && call.db.lapsed(key.slot) == Db::Lapsed::kDelete;
}

void expire_key(Call& call, const Key& key, Record* record, UnixMillis deadline) {
  if (already_past(call, key, deadline)) return delete_key(call, key);
  call.db.set_expiry(key, record, deadline);
  call.db.changed(key, Event::kGeneric, "expire");
  call.replicate({"PEXPIREAT", key.name, IntegerText(count_of(deadline))});
}

bool persist_key(Call& call, const Key& key, Record* record) {
  if (!record->expiry()) return false;
  call.db.set_expiry(key, record, std::nullopt);
  call.db.changed(key, Event::kGeneric, "persist");
  call.replicate({"PERSIST", key.name});
  return true;
}

void delete_key(Call& call, const Key& key) {
  call.db.erase(key);
  call.db.changed(key, Event::kGeneric, "del");
  call.replicate({"DEL", key.name});
}

}  // namespace redoubt::server
