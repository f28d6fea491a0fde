#include "common/base/slot.h"

#include <array>

namespace redoubt {
namespace {

// kCrc[n][b] is the CRC16/XMODEM of byte b followed by n zero bytes, so that several bytes fold at once.
constexpr auto kCrc = [] {
  std::array<std::array<std::uint16_t, 256>, 8> tables{};
  for (unsigned byte = 0; byte < 256; ++byte) {
    unsigned crc = byte << 8;
    for (auto& table : tables) {
      for (int bit = 0; bit < 8; ++bit) crc = ((crc << 1) ^ ((crc & 0x8000) != 0 ? 0x1021 : 0)) & 0xffff;
      table[byte] = static_cast<std::uint16_t>(crc);
    }
  }
  return tables;
}();

unsigned crc16(std::string_view text) {
  const auto* at = reinterpret_cast<const unsigned char*>(text.data());
  const unsigned char* const end = at + text.size();
  unsigned crc = 0;
  for (; end - at >= 8; at += 8) {
    crc = kCrc[7][at[0] ^ (crc >> 8)] ^ kCrc[6][at[1] ^ (crc & 0xff)] ^ kCrc[5][at[2]] ^ kCrc[4][at[3]] ^
          kCrc[3][at[4]] ^ kCrc[2][at[5]] ^ kCrc[1][at[6]] ^ kCrc[0][at[7]];
  }
  for (; at < end; ++at) crc = ((crc << 8) & 0xffff) ^ kCrc[0][*at ^ (crc >> 8)];
  return crc;
}

}  // namespace

Slot slot_of(std::string_view key) {
  if (const std::size_t open = key.find('{'); open != std::string_view::npos) {
    const std::size_t close = key.find('}', open + 1);
    if (close != std::string_view::npos && close > open + 1) key = key.substr(open + 1, close - open - 1);
  }
  return static_cast<Slot>(crc16(key) % kSlotCount);
}

}  // namespace redoubt
