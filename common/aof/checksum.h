// The annotation "#SUM:length checksum", which covers the commands between it and the position before them.
#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <string>
#include <string_view>

#include "common/rdb/crc64.h"

namespace redoubt::aof {

class Checksum {
 public:
  void add(std::string_view bytes) {
    length_ += bytes.size();
    crc_ = rdb::crc64(crc_, bytes);
  }
  bool empty() const { return length_ == 0; }
  std::string annotation() const { return fmt::format("#SUM:{} {:08x}\r\n", length_, crc_ & UINT32_MAX); }

  // Commands of another length have been edited on purpose, since damage adds and removes no bytes.
  static bool shows_damage(std::string_view annotation, std::string_view commands) {
    if (!annotation.starts_with("#SUM:")) return false;
    Checksum actual;
    actual.add(commands);
    const std::string expected = actual.annotation();
    return annotation != expected &&
           annotation.starts_with(std::string_view(expected).substr(0, expected.find(' ') + 1));
  }

 private:
  std::uint64_t length_ = 0;
  std::uint64_t crc_ = 0;
};

}  // namespace redoubt::aof
