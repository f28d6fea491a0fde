#include "common/rdb/ziplist.h"

#include "common/rdb/reader.h"

namespace redoubt::rdb {
namespace {

Result<Element> read_entry(Reader& in) {
  const std::uint8_t tag = TRY(in.byte());
  if (tag < 0x40) return Element(TRY(in.raw(tag)));
  if (tag < 0x80) return Element(TRY(in.raw((tag & 0x3f) << 8 | TRY(in.byte()))));
  if (tag > 0xF0 && tag < 0xFE) return Element(tag - 0xF1);
  switch (tag) {
    case 0x80:
      return Element(TRY(in.raw(__builtin_bswap32(TRY(in.fixed<std::uint32_t>())))));
    case 0xC0:
      return Element(TRY(in.fixed<std::int16_t>()));
    case 0xD0:
      return Element(TRY(in.fixed<std::int32_t>()));
    case 0xE0:
      return Element(TRY(in.fixed<std::int64_t>()));
    case 0xF0: {
      const int low = TRY(in.byte());
      return Element(TRY(in.fixed<std::int16_t>()) * 256 + low);
    }
    case 0xFE:
      return Element(TRY(in.fixed<std::int8_t>()));
    default:
      return Error{"a ziplist has a damaged entry"};
  }
}

}  // namespace

Result<Listpack> convert_ziplist(std::string_view bytes) {
  constexpr std::uint8_t kEnd = 0xFF;
  constexpr std::uint8_t kWidePreviousLength = 0xFE;
  constexpr std::uint16_t kUnknownCount = 0xFFFF;
  Reader in(bytes);
  if (TRY(in.fixed<std::uint32_t>()) != bytes.size() || bytes.size() > Listpack::kMostBytes) {
    return Error{"a ziplist's length is wrong"};
  }
  TRY(in.raw(4));  // The last entry's offset and each entry's previous length serve only walking backwards.
  const std::uint16_t claimed = TRY(in.fixed<std::uint16_t>());
  Listpack pack;
  for (std::uint8_t previous = TRY(in.byte()); previous != kEnd; previous = TRY(in.byte())) {
    if (previous == kWidePreviousLength) TRY(in.raw(4));
    pack.push_back(TRY(read_entry(in)));
  }
  if (!in.unread().empty() || (claimed != kUnknownCount && claimed != pack.size())) {
    return Error{"a ziplist's count is wrong"};
  }
  return pack;
}

}  // namespace redoubt::rdb
