// What a proxy sends on a channel besides its client's requests. An order is a request with an empty name. It is not
// answered, and takes effect in its turn.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>

#include "common/base/slot_set.h"
#include "common/resp/writer.h"

namespace redoubt::tunnel {

// The next `count` requests are the session's, numbered from `first`: their replies go on record with any write.
struct Number {
  std::uint64_t first = 0;
  std::uint64_t count = 0;
  std::uint64_t answered = 0;  // The proxy has the replies up to this one.
  bool operator==(const Number&) const = default;
};
// Begins a channel, and ends the refusals that follow a Frame::kRefused.
struct Begin {
  bool one_group = false;  // The requests assume that the slots are not spread.
  bool from_replica = false;
  bool operator==(const Begin&) const = default;
};
// The next `count` requests lead up to the one after them, as MULTI does to EXEC. They all get one reply.
struct Lead {
  std::uint64_t count = 0;
  bool operator==(const Lead&) const = default;
};
// The next request sees only these slots, and is refused unless the group owns them all.
struct Scope {
  SlotSet slots;
  bool operator==(const Scope&) const = default;
};
struct Unwatch {
  bool operator==(const Unwatch&) const = default;
};
struct EndSession {
  bool operator==(const EndSession&) const = default;
};

// The next request is not run or answered: it names all the keys of a write that was split. If the user may not make
// it, that error is the reply to each of the `count` parts that follow.
struct Whole {
  std::uint64_t count = 0;
  bool operator==(const Whole&) const = default;
};

using Order = std::variant<Number, Begin, Lead, Scope, Unwatch, EndSession, Whole>;

void write_order(ByteBuffer& out, const Order& order);
inline bool is_order(resp::Argv argv) { return argv[0].empty(); }
std::optional<Order> read_order(resp::Argv argv);

// The steps of a session are commands, since they wait at the node's gates and their replies are held:
//   REDOUBT SESSION OPEN <id>
//   REDOUBT SESSION RESUME <id> <link> <last answered write> <last answered request>
// A resume is answered with the replies on record after that request.
constexpr std::size_t kSessionIdDigits = 32;

}  // namespace redoubt::tunnel
