// A scalable Bloom filter. Layer n, from 1, is allowed 1/(n(n+1)) of the error rate, and those shares sum to under 1.
#pragma once

#include "server/features/types/filter/filter.h"

namespace redoubt::server::filter {

class BloomFilter final : public Filter {
 public:
  static constexpr ValueType kType = ValueType::kBloom;
  static constexpr std::size_t kMostLayers = 1024;
  static constexpr double kLeastErrorRate = 1e-30;

  struct Shape {
    double error_rate = 0.01;
    std::uint64_t capacity = 100;  // Of the first layer.
    std::uint64_t expansion = 2;   // 0 for a filter that does not scale.
  };

  explicit BloomFilter(const Shape& shape) : shape_(shape) {}  // Has no layer until grow().
  static Result<std::unique_ptr<Filter>> from_fields(const Fields& fields);

  ValueType type() const override { return kType; }
  std::unique_ptr<Object> clone() const override { return std::make_unique<BloomFilter>(*this); }

  Added grow(std::uint64_t room);
  Added add(std::string_view item, std::uint64_t room);
  bool contains(std::string_view item) const { return contains(ItemHash(item)); }

  const Shape& shape() const { return shape_; }
  std::uint64_t capacity() const { return capacity_; }
  std::uint64_t items() const { return items_; }

 private:
  struct Plan {
    std::uint64_t capacity;
    std::uint64_t hashes;
    std::uint64_t bytes;
  };

  Fields fields() const override;
  bool contains(ItemHash hash) const;
  std::optional<Plan> next_plan() const;
  void adopt(const Plan& plan);

  Shape shape_;
  std::vector<Plan> plans_;  // One for each layer.
  std::uint64_t capacity_ = 0;
  std::uint64_t items_ = 0;
};

}  // namespace redoubt::server::filter
