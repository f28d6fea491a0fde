// Distances between stored vectors. Smaller is nearer.
#pragma once

#include <cstddef>
#include <cstdint>

namespace redoubt::server {

enum class Kernel : std::uint8_t {
  kFloatL2,   // The squared Euclidean distance.
  kFloatDot,  // One minus the dot product, which for unit vectors is the cosine distance.
  kDoubleL2,  // The same two, in double precision.
  kDoubleDot,
  kInt8Dot,  // The codes end with a float: the value of one step.
  kHamming,  // How many bits differ.
};

// Stored vectors are padded with zeros to whole blocks, so that no kernel has a remainder to handle.
constexpr std::size_t kVectorBlock = 32;
constexpr std::size_t kMostDimensions = 65536;
constexpr std::size_t padded(std::size_t bytes) { return (bytes + kVectorBlock - 1) / kVectorBlock * kVectorBlock; }

// `bytes` is the padded size, without the float that follows int8 codes.
using Distance = double (*)(const char* a, const char* b, std::size_t bytes);

Distance portable_distance(Kernel kernel);
Distance fastest_distance(Kernel kernel);  // For the processor that this runs on.

}  // namespace redoubt::server
