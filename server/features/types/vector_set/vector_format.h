// How a vector set stores its vectors: at unit length, perhaps projected to fewer dimensions, perhaps quantised.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/result.h"
#include "server/data/vector/graph.h"

namespace redoubt::server {

enum class Quantisation : std::uint8_t { kNone, kInt8, kBinary };

struct StoredVector {
  std::string bytes;  // As the graph takes them.
  float length;       // Before it was scaled to 1.
};

struct VectorFormat {
  std::uint32_t dimensions = 0;
  std::uint32_t projected_from = 0;  // 0 without REDUCE.
  std::uint32_t links = 16;
  Quantisation quantisation = Quantisation::kInt8;

  bool operator==(const VectorFormat&) const = default;
  Status check() const;
  std::uint32_t input_dimensions() const { return projected_from != 0 ? projected_from : dimensions; }
  std::string_view quantisation_name() const;
  VectorGraph::Shape shape() const;

  Result<StoredVector> encode(std::vector<float> values) const;
  Status check(const StoredVector& untrusted) const;
  std::vector<float> decode(std::string_view stored, float length) const;
  // For VEMB RAW: the bytes without padding, and the value of the largest int8 code.
  std::string_view unpadded(std::string_view stored) const;
  float range(std::string_view stored) const;
  // From 0 for opposite vectors to 1 for equal ones.
  double similarity(double distance) const;
};

}  // namespace redoubt::server
