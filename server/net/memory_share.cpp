#include "server/net/memory_share.h"

#include <memory>
#include <optional>

#include "common/base/text.h"
#include "server/engine/buffer_budget.h"
#include "server/engine/ticker.h"

namespace redoubt::server {

config::Binding bytes_or_share(Ticker& ticker, const BufferBudget& budget, std::int64_t& bytes) {
  const auto percent = std::make_shared<std::optional<std::int64_t>>();
  ticker.tick.connect([&budget, &bytes, percent] {
    if (*percent) bytes = static_cast<std::int64_t>(budget.maxmemory() / 100) * **percent;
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
