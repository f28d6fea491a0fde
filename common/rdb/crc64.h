#pragma once

#include <cstdint>
#include <string_view>

namespace redoubt::rdb {

// Continues Redis's CRC-64 (Jones polynomial, reflected), which starts from 0.
std::uint64_t crc64(std::uint64_t crc, std::string_view bytes);

}  // namespace redoubt::rdb
