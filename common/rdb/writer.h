// Writes the fields of the RDB format through a buffer, keeping their checksum.
// A failure of the sink is sticky: later writes are dropped and flush() reports it, so callers check once.
#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

#include "common/base/byte_buffer.h"
#include "common/base/result.h"
#include "common/packed/element.h"
#include "common/rdb/format.h"

namespace redoubt::rdb {

using Sink = std::function<Status(std::string_view)>;

class Writer {
 public:
  explicit Writer(Sink sink, bool compress = true) : sink_(std::move(sink)), compress_(compress) {}

  void byte(std::uint8_t value) { fixed(value); }
  void type(Type value) { fixed(value); }
  void opcode(Opcode value) { fixed(value); }
  void length(std::uint64_t value) { value < kLength14 ? byte(static_cast<std::uint8_t>(value)) : long_length(value); }
  // Stored as an integer or compressed, where that is shorter.
  void string(std::string_view bytes) {
    const bool may_be_integer = !bytes.empty() && bytes.size() <= 11 && bytes.front() <= '9';
    if (may_be_integer || bytes.size() >= kLength14) return encoded_string(bytes);
    char* const at = buffer_.reserve(1 + bytes.size()).data();
    *at = static_cast<char>(bytes.size());
    bytes.copy(at + 1, bytes.size());
    buffer_.commit(1 + bytes.size());
    if (buffer_.size() >= kBlockBytes) drain();
  }
  void integer(std::int64_t value);  // As a string.
  void element(Element value) { value.is_integer() ? integer(value.integer()) : string(value.bytes()); }
  void binary_double(double value) { fixed(value); }
  void millis(std::int64_t value) { fixed(value); }  // Eight bytes, as times are stored.
  void raw(std::string_view bytes);

  std::uint64_t checksum() const;  // Of everything so far.
  bool failed() const { return !status_.ok(); }
  Status flush();

 private:
  static constexpr std::size_t kBlockBytes = 256 * 1024;

  template <typename T>
  void fixed(T value) {
    buffer_.append({reinterpret_cast<const char*>(&value), sizeof value});
    if (buffer_.size() >= kBlockBytes) drain();
  }
  void long_length(std::uint64_t value);
  void encoded_string(std::string_view bytes);
  bool small_integer(std::int64_t value);
  bool compressed_string(std::string_view bytes);
  void drain();
  void send(std::string_view bytes);

  Sink sink_;
  bool compress_;
  unsigned incompressible_run_ = 0;
  ByteBuffer buffer_;
  ByteBuffer compressed_;
  std::uint64_t checksum_ = 0;
  Status status_;
};

}  // namespace redoubt::rdb
