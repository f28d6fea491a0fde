// The arguments of the hash commands that take "FIELDS numfields field ...". Each family words its errors its own way.
#pragma once

#include <optional>

#include "server/engine/call.h"

namespace redoubt::server {

struct TimeForm {
  std::int64_t millis_per_unit;
  bool absolute;
};
constexpr TimeForm kSecondsFromNow{1000, false};
constexpr TimeForm kMillisFromNow{1, false};
constexpr TimeForm kUnixSeconds{1000, true};
constexpr TimeForm kUnixMillis{1, true};

struct FieldOptions {
  Argv fields;  // For HSETEX, names and values in turn.
  std::optional<UnixMillis> deadline;
  enum class Condition : std::uint8_t { kAlways, kNx, kXx, kGt, kLt } condition = Condition::kAlways;
  bool persist = false;
  bool keep_deadline = false;
};

// Each reads all that follows the key.
Result<Argv> read_fields(Args& args);
Result<FieldOptions> read_expire_options(Call& call, TimeForm form);
Result<FieldOptions> read_hgetex_options(Call& call);
Result<FieldOptions> read_hsetex_options(Call& call);

}  // namespace redoubt::server
