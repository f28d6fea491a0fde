#include "server/features/types/vector_set/vector_format.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

namespace redoubt::server {
namespace {

constexpr float kLargestCode = 127;
constexpr std::uint64_t kLargestProjection = 1 << 24;  // Multiplications for one vector.

float float_at(std::string_view bytes, std::size_t offset) {
  float value;
  std::memcpy(&value, bytes.data() + offset, sizeof value);
  return value;
}

// The matrix is of random signs from a fixed seed, so every node has the same one and none stores it.
std::vector<float> project(const std::vector<float>& values, std::size_t dimensions) {
  Random random(0);
  std::vector<float> projected(dimensions);
  for (float& result : projected) {
    double sum = 0;
    std::uint64_t signs = 0;
    for (std::size_t i = 0; i < values.size(); ++i, signs >>= 1) {
      if (i % 64 == 0) signs = random();
      sum += (signs & 1) != 0 ? values[i] : -values[i];
    }
    result = static_cast<float>(sum / std::sqrt(dimensions));
  }
  return projected;
}

std::size_t unpadded_size(const VectorFormat& format) {
  const std::size_t count = format.dimensions;
  if (format.quantisation == Quantisation::kBinary) return (count + 63) / 64 * sizeof(std::uint64_t);
  return format.quantisation == Quantisation::kInt8 ? count : count * sizeof(float);
}

}  // namespace

Status VectorFormat::check() const {
  if (dimensions == 0 || dimensions > input_dimensions() || input_dimensions() > kMostDimensions ||
      quantisation > Quantisation::kBinary) {
    return Error{"ERR invalid vector specification"};
  }
  if (std::uint64_t{dimensions} * projected_from > kLargestProjection) {
    return error("ERR the dimensions before and after REDUCE may multiply to at most {}", kLargestProjection);
  }
  return links < 4 || links > VectorGraph::kMostLinks ? Error{"ERR invalid M"} : Status();
}

std::string_view VectorFormat::quantisation_name() const {
  constexpr std::string_view kNames[] = {"f32", "int8", "bin"};
  return kNames[static_cast<std::size_t>(quantisation)];
}

VectorGraph::Shape VectorFormat::shape() const {
  constexpr Kernel kKernels[] = {Kernel::kFloatDot, Kernel::kInt8Dot, Kernel::kHamming};
  return {kKernels[static_cast<std::size_t>(quantisation)], padded(unpadded_size(*this)), links};
}

Result<StoredVector> VectorFormat::encode(std::vector<float> values) const {
  if (values.size() != input_dimensions()) {
    if (projected_from == 0) {
      return error("ERR Vector dimension mismatch - got {} but set has {}", values.size(), dimensions);
    }
    return error("ERR Input dimension mismatch for projection - got {} but projection expects {}", values.size(),
                 projected_from);
  }
  if (projected_from != 0) values = project(values, dimensions);
  double squares = 0;
  for (const double value : values) squares += value * value;
  if (std::isnan(squares) || std::sqrt(squares) > std::numeric_limits<float>::max()) {
    return Error{"ERR invalid vector specification: it holds NaN, or is infinitely long"};
  }
  StoredVector stored{std::string(shape().stored_bytes(), '\0'), static_cast<float>(std::sqrt(squares))};
  if (stored.length == 0) return stored;
  float largest = 0;
  for (float& value : values) largest = std::max(largest, std::abs(value /= stored.length));

  char* const out = stored.bytes.data();
  if (quantisation == Quantisation::kNone) {
    std::memcpy(out, values.data(), values.size() * sizeof(float));
  } else if (quantisation == Quantisation::kBinary) {
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (values[i] > 0) out[i / 8] = static_cast<char>(out[i / 8] | (1 << (i % 8)));
    }
  } else {
    const float scale = kLargestCode / largest;
    for (std::size_t i = 0; i < values.size(); ++i) out[i] = static_cast<char>(std::lround(values[i] * scale));
    const float step = largest / kLargestCode;
    std::memcpy(out + shape().bytes, &step, sizeof step);
  }
  return stored;
}

Status VectorFormat::check(const StoredVector& untrusted) const {
  const std::string_view bytes = untrusted.bytes;
  const auto is_sound = [&] {
    if (bytes.size() != shape().stored_bytes() || !std::isfinite(untrusted.length) || untrusted.length < 0)
      return false;
    if (bytes.find_first_not_of('\0', unpadded_size(*this)) < shape().bytes) return false;
    if (quantisation == Quantisation::kInt8 && unpadded(bytes).find('\x80') != std::string_view::npos) return false;
    return std::ranges::all_of(decode(bytes, 1), [](float value) { return std::abs(value) <= 2; });
  };
  return is_sound() ? Status() : Error{"ERR a stored vector is damaged"};
}

std::vector<float> VectorFormat::decode(std::string_view stored, float length) const {
  std::vector<float> values(dimensions);
  const float largest = quantisation == Quantisation::kInt8 ? range(stored) : 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (quantisation == Quantisation::kBinary) {
      values[i] = ((stored[i / 8] >> (i % 8)) & 1) != 0 ? 1 : -1;
    } else if (quantisation == Quantisation::kInt8) {
      values[i] = static_cast<float>(static_cast<std::int8_t>(stored[i])) * largest / kLargestCode * length;
    } else {
      values[i] = float_at(stored, i * sizeof(float)) * length;
    }
  }
  return values;
}

std::string_view VectorFormat::unpadded(std::string_view stored) const {
  return stored.substr(0, unpadded_size(*this));
}

float VectorFormat::range(std::string_view stored) const { return float_at(stored, shape().bytes) * kLargestCode; }

double VectorFormat::similarity(double distance) const {
  return std::clamp(1 - distance / (quantisation == Quantisation::kBinary ? dimensions : 2), 0.0, 1.0);
}

}  // namespace redoubt::server
