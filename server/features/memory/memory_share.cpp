#include "server/features/memory/memory_share.h"

#include <memory>
#include <optional>

#include "common/base/text.h"
#include "server/engine/server.h"
#include "server/features/memory/evictor.h"

namespace redoubt::server {

config::Binding bytes_or_share(Server& server, std::int64_t& bytes) {
  const auto percent = std::make_shared<std::optional<std::int64_t>>();
  server.tick.connect([&server, &bytes, percent] {
    if (*percent) bytes = static_cast<std::int64_t>(server.get<Evictor>().limit() / 100) * **percent;
  });
  const config::Binding size = config::bytes(bytes, 0, INT64_MAX);
  const auto set = [size, percent](std::string_view text) -> Status {
    if (!text.ends_with('%')) {
      TRY(size.set(text));
      percent->reset();
      return {};
    }
    const std::int64_t share = parse_integer(text.substr(0, text.size() - 1)).value_or(-1);
    if (share < 0) return Error{"argument must be a memory or percent value"};
    if (share > 100) return Error{"percentage argument must be less or equal to 100"};
    *percent = share;
    return {};
  };
  return {.get = [size, percent] { return *percent ? fmt::format("{}%", **percent) : size.get(); }, .set = set};
}

}  // namespace redoubt::server
