// The ways that commands state when something expires.
#pragma once

#include <optional>
#include <string_view>

#include "server/engine/call.h"

namespace redoubt::server {

enum class TimeUnit { kSeconds, kMillis, kUnixSeconds, kUnixMillis };

// The unit that EX, PX, EXAT or PXAT names.
std::optional<TimeUnit> time_unit_of(std::string_view option);
// Nothing if it overflows.
std::optional<UnixMillis> to_deadline(std::int64_t amount, TimeUnit unit, UnixMillis now);
// As SET reads it: the amount must be positive.
Result<UnixMillis> read_deadline(const Call& call, std::string_view amount, TimeUnit unit);
// Whether a key given this deadline is to be deleted at once. A stream's source sends that deletion itself.
bool already_past(const Call& call, const Key& key, UnixMillis deadline);

// Both report the change and replicate it. A deadline that is already past deletes the key.
void expire_key(Call& call, const Key& key, Record* record, UnixMillis deadline);
bool persist_key(Call& call, const Key& key, Record* record);  // False if it had no expiry.
void delete_key(Call& call, const Key& key);

}  // namespace redoubt::server
