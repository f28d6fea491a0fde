// What SCAN, HSCAN, SSCAN and ZSCAN share.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "server/engine/args.h"

namespace redoubt::server {

enum class ScanKind { kKeys, kHash, kOther };

struct ScanOptions {
  std::int64_t count = 10;
  std::optional<std::string_view> pattern;
  std::optional<std::string_view> type;  // Only for kKeys.
  bool no_values = false;                // Only for kHash.

  bool matches(std::string_view name) const { return !pattern || glob_match(*pattern, name); }
};

Result<std::uint64_t> to_cursor(std::string_view text);
Result<ScanOptions> read_scan_options(Args& args, ScanKind kind);
void reply_scan(resp::Writer& reply, std::uint64_t cursor, Argv items);

}  // namespace redoubt::server
