#include "common/rdb/reader.h"

#include <lzf.h>
#include <unistd.h>

#include <cerrno>
#include <charconv>

#include "common/rdb/crc64.h"

namespace redoubt::rdb {

Source descriptor_source(int fd) {
  return [fd](std::span<char> room) -> Result<std::size_t> {
    while (true) {
      const ssize_t got = ::read(fd, room.data(), room.size());
      if (got >= 0) return static_cast<std::size_t>(got);
      if (errno != EINTR) return errno_error("read failed");
    }
  };
}

void Reader::count_read_bytes() {
  const std::string_view bytes(std::exchange(counted_, at_), at_);
  checksum_ = crc64(checksum_, bytes);
  counted_bytes_ += bytes.size();
  if (recording_ != nullptr) *recording_ += bytes;
}

std::uint64_t Reader::checksum() {
  count_read_bytes();
  return checksum_;
}

void Reader::record_into(std::string* copy) {
  count_read_bytes();
  recording_ = copy;
}

Status Reader::fill(std::uint64_t size) {
  constexpr std::size_t kBlockBytes = 128 * 1024;
  if (!source_) return Error{"the data ends early"};
  count_read_bytes();
  buffer_.consume(buffer_.size() - available());
  while (buffer_.size() < size) {
    const Result<std::size_t> got = source_(buffer_.reserve(kBlockBytes).first(kBlockBytes));
    if (got) buffer_.commit(*got);
    counted_ = at_ = buffer_.data();
    end_ = at_ + buffer_.size();
    if (!got) return got.error();
    if (*got == 0) return Error{"the data ends early"};
  }
  return {};
}

Result<std::uint64_t> Reader::length_after(std::uint8_t first) {
  if (first < kLength14) return first;
  if (first < kLength32) return (first & 0x3f) << 8 | TRY(byte());
  if (first == kLength32) return __builtin_bswap32(TRY(fixed<std::uint32_t>()));
  if (first == kLength64) return __builtin_bswap64(TRY(fixed<std::uint64_t>()));
  return error("{:#x} does not begin a length", first);
}

Result<std::uint64_t> Reader::length() { return length_after(TRY(byte())); }

std::string_view Reader::digits(std::int64_t value) {
  char* const start = decoded_.reserve(20).data();
  return {start, std::to_chars(start, start + 20, value).ptr};
}

Result<std::string_view> Reader::compressed_string() {
  constexpr std::uint64_t kMostExpansion = 88;  // LZF's longest match turns 3 bytes into 264.
  const std::uint64_t packed_size = TRY(length());
  const std::uint64_t size = TRY(length());
  if (packed_size > UINT32_MAX || size == 0 || size > UINT32_MAX || size > packed_size * kMostExpansion) {
    return Error{"a compressed string has impossible lengths"};
  }
  const std::string_view packed = TRY(raw(packed_size));
  char* const out = decoded_.reserve(size).data();
  if (lzf_decompress(packed.data(), static_cast<unsigned>(packed_size), out, static_cast<unsigned>(size)) != size) {
    return Error{"a compressed string is damaged"};
  }
  return std::string_view(out, size);
}

Result<std::string_view> Reader::encoded_string() {
  switch (const std::uint8_t first = TRY(byte())) {
    case kStringInt8:
      return digits(TRY(fixed<std::int8_t>()));
    case kStringInt16:
      return digits(TRY(fixed<std::int16_t>()));
    case kStringInt32:
      return digits(TRY(fixed<std::int32_t>()));
    case kStringLzf:
      return compressed_string();
    default:
      return raw(TRY(length_after(first)));
  }
}

}  // namespace redoubt::rdb
