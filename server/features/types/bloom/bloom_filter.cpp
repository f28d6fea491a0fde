#include "server/features/types/bloom/bloom_filter.h"

#include <bit>
#include <cmath>

namespace redoubt::server::filter {
namespace {

struct Bit {
  std::size_t byte;
  std::uint8_t mask;
};

Bit next_bit(ItemHash& hash, std::uint64_t bytes) {
  const std::uint64_t number = hash.next();
  return {((number >> 32) * bytes) >> 32, static_cast<std::uint8_t>(1U << (number & 7))};
}

}  // namespace

// No logarithm is taken: libraries round those differently, and every node must reach the same size.
std::optional<BloomFilter::Plan> BloomFilter::next_plan() const {
  const std::size_t number = plans_.size() + 1;
  if (number > (shape_.expansion == 0 ? 1 : kMostLayers)) return std::nullopt;
  const std::uint64_t capacity = plans_.empty() ? shape_.capacity : plans_.back().capacity * shape_.expansion;
  const double share = shape_.expansion == 0 ? 1 : static_cast<double>(number * (number + 1));
  const auto hashes = static_cast<std::uint64_t>(-std::ilogb(shape_.error_rate / share));
  if (capacity > kMostLayerBytes * 8) return std::nullopt;
  // At 1/ln 2 bits for each hash, a full layer is half ones, and errs once in 2^hashes. The spare bytes are for small
  // layers, whose share of ones varies widely.
  const std::uint64_t bytes = capacity * hashes * 1443 / 8000 + 16;
  if (bytes > kMostLayerBytes) return std::nullopt;
  return Plan{capacity, hashes, bytes};
}

void BloomFilter::adopt(const Plan& plan) {
  plans_.push_back(plan);
  capacity_ += plan.capacity;
}

Added BloomFilter::grow(std::uint64_t room) {
  const std::optional<Plan> plan = next_plan();
  if (!plan) return Added::kFull;
  const Added added = add_layer(plan->bytes, room);
  if (added == Added::kYes) adopt(*plan);
  return added;
}

bool BloomFilter::contains(ItemHash hash) const {
  for (std::size_t i = layers_.size(); i-- > 0;) {
    ItemHash series = hash;
    std::uint64_t unmatched = plans_[i].hashes;
    for (; unmatched > 0; --unmatched) {
      const Bit bit = next_bit(series, layers_[i].size);
      if ((layers_[i].bytes[bit.byte] & bit.mask) == 0) break;
    }
    if (unmatched == 0) return true;
  }
  return false;
}

Added BloomFilter::add(std::string_view item, std::uint64_t room) {
  ItemHash hash(item);
  if (contains(hash)) return Added::kAlready;
  if (items_ == capacity_) {
    if (const Added grown = grow(room); grown != Added::kYes) return grown;
  }
  Layer& layer = layers_.back();
  for (std::uint64_t i = 0; i < plans_.back().hashes; ++i) {
    const Bit bit = next_bit(hash, layer.size);
    layer.bytes[bit.byte] |= bit.mask;
  }
  ++items_;
  return Added::kYes;
}

Fields BloomFilter::fields() const {
  return {std::bit_cast<std::uint64_t>(shape_.error_rate), shape_.capacity, shape_.expansion, layers_.size(), items_};
}

Result<std::unique_ptr<Filter>> BloomFilter::from_fields(const Fields& fields) {
  const Shape shape{std::bit_cast<double>(fields[0]), fields[1], fields[2]};
  const bool possible = shape.error_rate >= kLeastErrorRate && shape.error_rate < 1 && shape.capacity > 0 &&
                        shape.expansion <= kMostExpansion && fields[3] > 0;
  if (!possible) return damaged_chunk("no filter has such settings");
  auto filter = std::make_unique<BloomFilter>(shape);
  while (filter->layer_count() < fields[3]) {
    const std::optional<Plan> plan = filter->next_plan();
    if (!plan) return damaged_chunk("the filter is too large");
    filter->expect_layer(plan->bytes);
    filter->adopt(*plan);
  }
  if (fields[4] > filter->capacity_) return damaged_chunk("the filter has more items than capacity");
  filter->items_ = fields[4];
  return std::unique_ptr<Filter>(std::move(filter));
}

}  // namespace redoubt::server::filter
