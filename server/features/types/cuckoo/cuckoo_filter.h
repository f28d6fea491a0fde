// A cuckoo filter of one-byte fingerprints, which gains a layer when an item finds no place.
#pragma once

#include "server/features/types/filter/filter.h"

namespace redoubt::server::filter {

class CuckooFilter final : public Filter {
 public:
  static constexpr ValueType kType = ValueType::kCuckoo;
  static constexpr std::size_t kMostLayers = 32;
  static constexpr std::int64_t kMostBucketSize = 255;
  static constexpr std::int64_t kMostIterations = 65535;

  struct Shape {
    std::uint64_t buckets = 512;  // Of the first layer. A power of two.
    std::uint64_t bucket_size = 2;
    std::uint64_t max_iterations = 20;
    std::uint64_t expansion = 1;  // A power of two, or 0 for a filter that does not grow.
  };

  explicit CuckooFilter(const Shape& shape) : shape_(shape) {}  // Has no layer until grow().
  static Result<std::unique_ptr<Filter>> from_fields(const Fields& fields);

  ValueType type() const override { return kType; }
  std::unique_ptr<Object> clone() const override { return std::make_unique<CuckooFilter>(*this); }

  Added grow(std::uint64_t room);
  Added add(std::string_view item, std::uint64_t room);
  bool remove(std::string_view item);
  std::uint64_t count(std::string_view item) const;
  bool contains(std::string_view item) const { return count(item) > 0; }

  const Shape& shape() const { return shape_; }
  std::uint64_t items() const { return items_; }
  std::uint64_t deletions() const { return deletions_; }

 private:
  Fields fields() const override;
  std::optional<std::uint64_t> next_layer_size() const;
  std::size_t bucket_start(const Layer& layer, std::uint64_t bucket) const;
  bool replace(Layer& layer, std::uint64_t bucket, std::uint8_t from, std::uint8_t to) const;
  bool replace_newest(std::uint64_t bucket, std::uint8_t print, std::uint8_t from, std::uint8_t to);
  bool displace(std::uint64_t bucket, std::uint8_t print, ItemHash& choices);

  Shape shape_;
  std::uint64_t items_ = 0;
  std::uint64_t deletions_ = 0;
};

}  // namespace redoubt::server::filter
