#include "common/rdb/values.h"

#include <cmath>
#include <limits>

#include "common/base/text.h"
#include "common/rdb/compact_hashes.h"
#include "common/rdb/own_types.h"
#include "common/rdb/ziplist.h"

namespace redoubt::rdb {
namespace {

Status repeat(Reader& in, FunctionRef<Status()> read_one) {
  for (std::uint64_t left = TRY(in.length()); left > 0; --left) TRY(read_one());
  return {};
}

// A listpack or ziplist of whole groups of `stride` elements.
Result<Listpack> read_packed(Reader& in, bool ziplist, std::size_t stride) {
  Listpack pack = TRY(ziplist ? convert_ziplist(TRY(in.string())) : read_listpack(in));
  if (pack.size() % stride != 0) return Error{"a packed value has an element too few"};
  return pack;
}

Status read_intset(Reader& in, OnElement on_member) {
  Reader set(TRY(in.string()));
  const std::uint64_t width = TRY(set.fixed<std::uint32_t>());
  const std::uint64_t count = TRY(set.fixed<std::uint32_t>());
  if ((width != 2 && width != 4 && width != 8) || width * count != set.unread().size()) {
    return Error{"an integer set's length is wrong"};
  }
  while (!set.unread().empty()) {
    TRY(on_member(width == 2   ? *set.fixed<std::int16_t>()
                  : width == 4 ? *set.fixed<std::int32_t>()
                               : *set.fixed<std::int64_t>()));
  }
  return {};
}

Result<double> score_of(Element element) {
  if (element.is_integer()) return static_cast<double>(element.integer());
  if (const auto score = parse_double(element.bytes())) return *score;
  return Error{"a score is not a number"};
}

Result<double> read_score(Reader& in, Type type) {
  if (type == Type::kZset) {
    const double score = TRY(in.binary_double());
    if (std::isnan(score)) return Error{"a score is not a number"};
    return score;
  }
  const std::uint8_t size = TRY(in.byte());
  if (size >= 254) return std::numeric_limits<double>::infinity() * (size == 254 ? 1 : -1);
  return score_of(TRY(in.raw(size)));
}

Result<std::optional<UnixMillis>> field_expiry(std::int64_t millis, std::int64_t none) {
  if (millis == none) return std::nullopt;
  if (millis < 0) return Error{"a field's expiry time is negative"};
  return unix_millis(millis);
}

Status read_packed_hash(Reader& in, Type type, OnField on_field) {
  const bool expiring = type == Type::kHashListpackExpiring;
  if (expiring) TRY(in.millis());
  const Listpack pack = TRY(read_packed(in, type == Type::kHashZiplist, expiring ? 3 : 2));
  for (auto at = pack.begin(); at != pack.end();) {
    const Element field = at.take();
    const Element value = at.take();
    const Element expiry = expiring ? at.take() : Element(0);
    if (!expiry.is_integer()) return Error{"a field's expiry time is not a number"};
    TRY(on_field(field, value, TRY(field_expiry(expiry.integer(), 0))));
  }
  return {};
}

Status skip_lengths(Reader& in, int count) {
  for (; count > 0; --count) TRY(in.length());
  return {};
}

Status skip_stream_group(Reader& in, Type type) {
  constexpr std::size_t kIdBytes = 16;
  const auto skip_id = [&]() -> Status {
    TRY(in.raw(kIdBytes));
    return {};
  };
  TRY(in.string());
  TRY(skip_lengths(in, type >= Type::kStream2 ? 3 : 2));
  TRY(repeat(in, [&]() -> Status {  // Pending entries: id, delivery time and count.
    TRY(in.raw(kIdBytes + 8));
    return skip_lengths(in, 1);
  }));
  TRY(repeat(in, [&]() -> Status {  // Consumers: name, times and pending ids.
    TRY(in.string());
    TRY(in.raw(type >= Type::kStream3 ? 16 : 8));
    return repeat(in, skip_id);
  }));
  return type >= Type::kStream5 ? repeat(in, skip_id) : Status();
}

Status skip_stream(Reader& in, Type type) {
  TRY(repeat(in, [&]() -> Status {
    if (TRY(in.string()).size() != 16) return Error{"a stream node's id has the wrong length"};
    TRY(read_listpack(in));
    return {};
  }));
  TRY(skip_lengths(in, type >= Type::kStream2 ? 8 : 3));
  TRY(repeat(in, [&] { return skip_stream_group(in, type); }));
  if (type < Type::kStream4) return {};
  TRY(skip_lengths(in, 2));
  TRY(repeat(in, [&]() -> Status {  // Producers, each with its idempotent ids.
    TRY(in.string());
    return repeat(in, [&]() -> Status {
      TRY(in.string());
      return skip_lengths(in, 2);
    });
  }));
  return skip_lengths(in, 2);
}

}  // namespace

Result<Listpack> read_listpack(Reader& in) { return Listpack::parse(TRY(in.string())); }

Status read_list(Reader& in, Type type, OnElement on_element, OnNode on_node) {
  const auto read_node = [&]() -> Status {
    Listpack node = TRY(read_packed(in, type != Type::kListQuicklist2, 1));
    return node.empty() ? Status() : on_node(std::move(node));
  };
  if (type == Type::kListZiplist) return read_node();
  return repeat(in, [&]() -> Status {
    std::uint64_t container = type == Type::kList ? kPlainNode : kPackedNode;
    if (type == Type::kListQuicklist2) container = TRY(in.length());
    if (container == kPlainNode) return on_element(TRY(in.string()));
    if (container == kPackedNode) return read_node();
    return Error{"a list has a node of an unknown kind"};
  });
}

Status read_set(Reader& in, Type type, OnElement on_member) {
  if (type == Type::kSetIntset) return read_intset(in, on_member);
  if (type == Type::kSet) return repeat(in, [&]() -> Status { return on_member(TRY(in.string())); });
  for (const Element member : TRY(read_listpack(in))) TRY(on_member(member));
  return {};
}

Status read_zset(Reader& in, Type type, OnScored on_member) {
  if (type == Type::kZset || type == Type::kZsetTextScores) {
    std::string member;
    return repeat(in, [&]() -> Status {
      TRY(in.string(member));
      return on_member(member, TRY(read_score(in, type)));
    });
  }
  const Listpack pack = TRY(read_packed(in, type == Type::kZsetZiplist, 2));
  for (auto at = pack.begin(); at != pack.end();) {
    const Element member = at.take();
    TRY(on_member(member, TRY(score_of(at.take()))));
  }
  return {};
}

Status read_hash(Reader& in, Type type, OnField on_field) {
  if (is_compact_hash(type)) {
    const std::string plain = TRY(HashTemplates().expand(in, type));
    Reader fields(plain);
    return read_hash(fields, Type::kHash, on_field);
  }
  if (type != Type::kHash && type != Type::kHashExpiring && type != Type::kValkeyHashExpiring) {
    return read_packed_hash(in, type, on_field);
  }
  const std::int64_t earliest = type == Type::kHashExpiring ? TRY(in.millis()) : 0;
  std::string field;
  std::string value;
  return repeat(in, [&]() -> Status {
    // Redis puts a time before its field, as one more than the distance from the earliest. Valkey puts it after.
    const std::uint64_t distance = type == Type::kHashExpiring ? TRY(in.length()) : 0;
    std::int64_t expiry = -1;
    if (distance != 0 && (earliest < 0 || __builtin_add_overflow(earliest, distance - 1, &expiry))) {
      return Error{"a field's expiry time is out of range"};
    }
    TRY(in.string(field));
    TRY(in.string(value));
    if (type == Type::kValkeyHashExpiring) expiry = TRY(in.millis());
    return on_field(field, value, TRY(field_expiry(expiry, -1)));
  });
}

Status skip_value(Reader& in, Type type) {
  const auto ignore = [](const auto&...) { return Status(); };
  if (is_own(type)) return read_pieces(in, ignore);
  switch (kind_of(type)) {
    case Kind::kString:
      TRY(in.string());
      return {};
    case Kind::kList:
      return read_list(in, type, ignore, ignore);
    case Kind::kSet:
      return read_set(in, type, ignore);
    case Kind::kZset:
      return read_zset(in, type, ignore);
    case Kind::kHash:
      return read_hash(in, type, ignore);
    case Kind::kStream:
      return skip_stream(in, type);
    default:
      return Error{"the type is not supported"};
  }
}

}  // namespace redoubt::rdb
