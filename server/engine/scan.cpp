#include "server/engine/scan.h"

#include <charconv>

namespace redoubt::server {

Result<std::uint64_t> to_cursor(std::string_view text) {
  while (text.starts_with(' ')) text.remove_prefix(1);
  if (text.starts_with('+')) text.remove_prefix(1);
  std::uint64_t cursor = 0;
  const auto [end, failure] = std::from_chars(text.begin(), text.end(), cursor);
  if (failure != std::errc() || end != text.end()) return error("ERR invalid cursor");
  return cursor;
}

Result<ScanOptions> read_scan_options(Args& args, ScanKind kind) {
  ScanOptions options;
  while (!args.done()) {
    if (args.accept("count", 1)) {
      options.count = TRY(args.integer());
      if (options.count < 1) return syntax_error();
    } else if (args.accept("match", 1)) {
      options.pattern = args.next();
    } else if (kind == ScanKind::kKeys && args.accept("type", 1)) {
      options.type = args.next();
    } else if (args.accept("novalues")) {
      if (kind != ScanKind::kHash) return error("ERR NOVALUES option can only be used in HSCAN");
      options.no_values = true;
    } else {
      return syntax_error();
    }
  }
  return options;
}

void reply_scan(resp::Writer& reply, std::uint64_t cursor, Argv items) {
  reply.array(2);
  reply.bulk(std::to_string(cursor));
  reply.bulks(items);
}

}  // namespace redoubt::server
