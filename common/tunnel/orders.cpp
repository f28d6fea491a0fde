#include "common/tunnel/orders.h"

#include <boost/mp11/algorithm.hpp>

#include "common/tunnel/varint.h"

namespace redoubt::tunnel {
namespace {

// The first byte is the order's place in the variant, so new kinds go last.
template <typename Kind>
constexpr char tag_of() {
  return static_cast<char>(boost::mp11::mp_find<Order, Kind>::value);
}

char* put_fields(char* at, const Number& order) {
  return put_varint(put_varint(put_varint(at, order.first), order.count), order.answered);
}
char* put_fields(char* at, const Begin& order) {
  return put_varint(put_varint(at, order.one_group), order.from_replica);
}
char* put_fields(char* at, const Lead& order) { return put_varint(at, order.count); }
char* put_fields(char* at, const Whole& order) { return put_varint(at, order.count); }
char* put_fields(char* at, const auto& /*order*/) { return at; }

}  // namespace

void write_order(ByteBuffer& out, const Order& order) {
  char fields[1 + 3 * kLongestVarint] = {static_cast<char>(order.index())};
  const std::string_view packed(fields,
                                std::visit([&](const auto& kind) { return put_fields(fields + 1, kind); }, order));
  if (const auto* scope = std::get_if<Scope>(&order)) {
    return resp::Writer(out).bulks({"", std::string(packed) + to_string(scope->slots)});
  }
  resp::Writer(out).bulks({"", packed});
}

std::optional<Order> read_order(resp::Argv argv) {
  if (argv.size() != 2 || argv[1].empty()) return std::nullopt;
  std::string_view fields = argv[1].substr(1);
  bool is_whole = true;
  const auto next = [&] {
    const std::optional<std::uint64_t> field = take_varint(fields);
    is_whole &= field.has_value();
    return field.value_or(0);
  };
  const auto checked = [&](Order order) {
    return is_whole && fields.empty() ? std::optional(std::move(order)) : std::nullopt;
  };
  switch (argv[1][0]) {
    case tag_of<Number>():
      return checked(Number{next(), next(), next()});
    case tag_of<Begin>():
      return checked(Begin{next() != 0, next() != 0});
    case tag_of<Lead>():
      return checked(Lead{next()});
    case tag_of<Whole>():
      return checked(Whole{next()});
    case tag_of<Unwatch>():
      return checked(Unwatch{});
    case tag_of<EndSession>():
      return checked(EndSession{});
    case tag_of<Scope>():
      if (Result<SlotSet> slots = SlotSet::parse(fields)) return Scope{slots.take()};
  }
  return std::nullopt;
}

}  // namespace redoubt::tunnel
