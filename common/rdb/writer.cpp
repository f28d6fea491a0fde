#include "common/rdb/writer.h"

#include <lzf.h>

#include <utility>

#include "common/base/text.h"
#include "common/rdb/crc64.h"

namespace redoubt::rdb {

void Writer::long_length(std::uint64_t value) {
  if (value < (1 << 14)) {
    byte(static_cast<std::uint8_t>(kLength14 | value >> 8));
    byte(static_cast<std::uint8_t>(value));
  } else if (value <= UINT32_MAX) {
    byte(kLength32);
    fixed(__builtin_bswap32(static_cast<std::uint32_t>(value)));
  } else {
    byte(kLength64);
    fixed(__builtin_bswap64(value));
  }
}

bool Writer::small_integer(std::int64_t value) {
  if (std::in_range<std::int8_t>(value)) {
    byte(kStringInt8);
    fixed(static_cast<std::int8_t>(value));
  } else if (std::in_range<std::int16_t>(value)) {
    byte(kStringInt16);
    fixed(static_cast<std::int16_t>(value));
  } else if (std::in_range<std::int32_t>(value)) {
    byte(kStringInt32);
    fixed(static_cast<std::int32_t>(value));
  }
  return std::in_range<std::int32_t>(value);
}

void Writer::integer(std::int64_t value) {
  if (!small_integer(value)) string(IntegerText(value));
}

bool Writer::compressed_string(std::string_view bytes) {
  if (!compress_ || bytes.size() < 64 || bytes.size() > UINT32_MAX) return false;
  // Data that is random or already compressed comes in runs. Within one, only every so many strings are tried.
  constexpr unsigned kPatience = 16;
  if (++incompressible_run_ > kPatience && incompressible_run_ % kPatience != 0) return false;
  const auto size = static_cast<unsigned>(bytes.size());
  compressed_.clear();
  char* const out = compressed_.reserve(size).data();
  const unsigned packed = lzf_compress(bytes.data(), size, out, size - 8);
  if (packed == 0) return false;
  incompressible_run_ = 0;
  byte(kStringLzf);
  length(packed);
  length(size);
  raw({out, packed});
  return true;
}

void Writer::encoded_string(std::string_view bytes) {
  if (bytes.size() <= 11) {
    if (const auto value = parse_integer(bytes); value && small_integer(*value)) return;
  }
  if (compressed_string(bytes)) return;
  length(bytes.size());
  raw(bytes);
}

void Writer::raw(std::string_view bytes) {
  if (buffer_.size() + bytes.size() >= kBlockBytes) drain();
  bytes.size() >= kBlockBytes ? send(bytes) : buffer_.append(bytes);
}

void Writer::send(std::string_view bytes) {
  if (failed() || bytes.empty()) return;
  checksum_ = crc64(checksum_, bytes);
  status_ = sink_(bytes);
}

void Writer::drain() {
  send(buffer_.view());
  buffer_.truncate(0);
}

std::uint64_t Writer::checksum() const { return crc64(checksum_, buffer_.view()); }

Status Writer::flush() {
  drain();
  return status_;
}

}  // namespace redoubt::rdb
