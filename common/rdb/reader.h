// Reads the fields of the RDB format from untrusted bytes.
// - Memory grows with the bytes that arrived, never with a length that was claimed. Callers must keep to that too:
//   a count from length() may bound a loop, but not a reservation.
// - A view lasts until the next call. After an error, only offset() means anything.
#pragma once

#include <cstdint>
#include <cstring>
#include <functional>
#include <span>
#include <string>
#include <string_view>

#include "common/base/byte_buffer.h"
#include "common/base/result.h"
#include "common/rdb/format.h"

namespace redoubt::rdb {

// Fills some of the span and returns how much; 0 means the end.
using Source = std::function<Result<std::size_t>(std::span<char>)>;
Source descriptor_source(int fd);

class Reader {
 public:
  explicit Reader(Source source) : source_(std::move(source)) {}
  explicit Reader(std::string_view bytes) : counted_(bytes.data()), at_(bytes.data()), end_(at_ + bytes.size()) {}

  template <typename T>
  Result<T> fixed() {
    if (available() < sizeof(T)) TRY(fill(sizeof(T)));
    T value;
    std::memcpy(&value, advance(sizeof value).data(), sizeof value);
    return value;
  }
  Result<std::uint8_t> byte() { return fixed<std::uint8_t>(); }
  Result<std::int64_t> millis() { return fixed<std::int64_t>(); }
  Result<double> binary_double() { return fixed<double>(); }  // May be NaN.
  Result<std::uint64_t> length();
  Result<std::string_view> string() {
    if (at_ == end_) return encoded_string();
    const auto size = static_cast<std::uint8_t>(*at_);
    if (size >= kLength14 || size >= available()) return encoded_string();
    return advance(1 + size).substr(1);
  }
  // A string that must outlast the next call.
  Status string(std::string& copy) {
    copy = TRY(string());
    return {};
  }
  Result<std::string_view> raw(std::uint64_t size) {
    if (available() < size) TRY(fill(size));
    return advance(size);
  }

  std::uint64_t offset() const { return counted_bytes_ + static_cast<std::uint64_t>(at_ - counted_); }
  std::uint64_t checksum();  // Of everything read so far.
  // Bytes taken from the source and not yet read.
  std::string_view unread() const { return {at_, available()}; }
  // Appends what is read from now on to `copy`, until the next call. Null stops it.
  void record_into(std::string* copy);

 private:
  std::size_t available() const { return static_cast<std::size_t>(end_ - at_); }
  std::string_view advance(std::size_t size) { return {std::exchange(at_, at_ + size), size}; }
  Status fill(std::uint64_t size);
  void count_read_bytes();
  Result<std::uint64_t> length_after(std::uint8_t first);
  Result<std::string_view> encoded_string();
  Result<std::string_view> compressed_string();
  std::string_view digits(std::int64_t value);

  Source source_;
  ByteBuffer buffer_;
  ByteBuffer decoded_;
  const char* counted_ = nullptr;  // Bytes before this are in checksum_ and counted_bytes_.
  const char* at_ = nullptr;
  const char* end_ = nullptr;
  std::uint64_t counted_bytes_ = 0;
  std::uint64_t checksum_ = 0;
  std::string* recording_ = nullptr;
};

}  // namespace redoubt::rdb
