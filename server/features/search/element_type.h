// The types of number that a vector field may hold.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

namespace redoubt::server::search {

enum class ElementType : std::uint8_t { kFloat32, kFloat64, kFloat16, kBfloat16, kInt8, kUint8 };

constexpr std::array<std::string_view, 6> kElementTypeNames = {"FLOAT32",  "FLOAT64", "FLOAT16",
                                                               "BFLOAT16", "INT8",    "UINT8"};

std::size_t width_of(ElementType type);  // In bytes.
std::vector<double> read_elements(ElementType type, std::string_view blob);

}  // namespace redoubt::server::search
