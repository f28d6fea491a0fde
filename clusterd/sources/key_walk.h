// Goes through the keys of several servers, a page at a time, with SCAN.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "clusterd/sources/round.h"

namespace redoubt::clusterd::sources {

struct WalkCursor {
  std::size_t server = 0;
  std::int64_t database = 0;
  std::string scan = "0";

  static Result<WalkCursor> parse(std::string_view text);  // Empty text is the beginning.
  std::string text() const;
};

struct KeyPage {
  std::size_t server = 0;
  std::int64_t database = 0;
  std::vector<std::string> keys;
};

struct KeyWalk {
  std::vector<Server> servers;
  WalkCursor from;
  std::optional<Instant> until;  // It stops at the first page that ends later.
  std::size_t page_size = 0;
  std::function<void(const KeyPage&, std::function<void(Status)> next)> visit;
};

// Yields where to go on, or nothing at the end.
void walk_keys(const Services& services, KeyWalk walk, std::function<void(Result<std::optional<WalkCursor>>)> done);
// Whether TYPE's answer names something that both Redoubt and a stock server can hold.
bool is_common_type(std::string_view type);

}  // namespace redoubt::clusterd::sources
