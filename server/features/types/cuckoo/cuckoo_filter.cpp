#include "server/features/types/cuckoo/cuckoo_filter.h"

#include <algorithm>
#include <bit>

namespace redoubt::server::filter {
namespace {

constexpr std::uint8_t kEmpty = 0;

// A bucket's number has 64 bits, of which each layer uses as many as it needs.
struct Place {
  explicit Place(std::string_view item)
      : hash(item), bucket(hash.next()), print(static_cast<std::uint8_t>(hash.next() % 255 + 1)) {}

  ItemHash hash;
  std::uint64_t bucket;
  std::uint8_t print;
};

std::uint64_t other_bucket(std::uint64_t bucket, std::uint8_t print) { return bucket ^ (scramble(print) | 1); }

}  // namespace

std::size_t CuckooFilter::bucket_start(const Layer& layer, std::uint64_t bucket) const {
  return (bucket & (layer.size / shape_.bucket_size - 1)) * shape_.bucket_size;
}

bool CuckooFilter::replace(Layer& layer, std::uint64_t bucket, std::uint8_t from, std::uint8_t to) const {
  std::uint8_t* const first = layer.bytes.data() + bucket_start(layer, bucket);
  std::uint8_t* const last = first + shape_.bucket_size;
  std::uint8_t* const found = std::find(first, last, from);
  if (found != last) *found = to;
  return found != last;
}

// Newest first matters to deletion. Items that look alike in one layer look alike in every older one, so if this
// takes another item's fingerprint, the one that it leaves behind answers for that item.
bool CuckooFilter::replace_newest(std::uint64_t bucket, std::uint8_t print, std::uint8_t from, std::uint8_t to) {
  return std::any_of(layers_.rbegin(), layers_.rend(), [&](Layer& layer) {
    return replace(layer, bucket, from, to) || replace(layer, other_bucket(bucket, print), from, to);
  });
}

// Moves fingerprints to their other buckets until one finds a free place. Failing that, it moves them all back.
bool CuckooFilter::displace(std::uint64_t bucket, std::uint8_t print, ItemHash& choices) {
  Layer& layer = layers_.back();
  std::vector<std::size_t> path;
  while (path.size() < shape_.max_iterations) {
    path.push_back(bucket_start(layer, bucket) + choices.next() % shape_.bucket_size);
    std::swap(print, layer.bytes[path.back()]);
    bucket = other_bucket(bucket, print);
    if (replace(layer, bucket, kEmpty, print)) return true;
  }
  for (; !path.empty(); path.pop_back()) std::swap(print, layer.bytes[path.back()]);
  return false;
}

std::optional<std::uint64_t> CuckooFilter::next_layer_size() const {
  const std::uint64_t size =
      layers_.empty() ? shape_.buckets * shape_.bucket_size : layers_.back().size * shape_.expansion;
  if (size == 0 || size > kMostLayerBytes || layers_.size() == kMostLayers) return std::nullopt;
  return size;
}

Added CuckooFilter::grow(std::uint64_t room) {
  const std::optional<std::uint64_t> size = next_layer_size();
  return size ? add_layer(*size, room) : Added::kFull;
}

Added CuckooFilter::add(std::string_view item, std::uint64_t room) {
  Place place(item);
  if (!replace_newest(place.bucket, place.print, kEmpty, place.print) &&
      !displace(place.bucket, place.print, place.hash)) {
    if (const Added grown = grow(room); grown != Added::kYes) return grown;
    replace(layers_.back(), place.bucket, kEmpty, place.print);
  }
  // A loaded header may overstate the count, and one above the size would not load again.
  if (items_ < size()) ++items_;
  return Added::kYes;
}

bool CuckooFilter::remove(std::string_view item) {
  const Place place(item);
  if (!replace_newest(place.bucket, place.print, place.print, kEmpty)) return false;
  if (items_ > 0) --items_;
  ++deletions_;
  return true;
}

std::uint64_t CuckooFilter::count(std::string_view item) const {
  const Place place(item);
  std::uint64_t total = 0;
  for (const Layer& layer : layers_) {
    for (const std::uint64_t bucket : {place.bucket, other_bucket(place.bucket, place.print)}) {
      const std::uint8_t* const first = layer.bytes.data() + bucket_start(layer, bucket);
      total += static_cast<std::uint64_t>(std::count(first, first + shape_.bucket_size, place.print));
    }
  }
  return total;
}

Fields CuckooFilter::fields() const {
  return {shape_.buckets, shape_.bucket_size, shape_.max_iterations, shape_.expansion, layers_.size(),
          items_,         deletions_};
}

Result<std::unique_ptr<Filter>> CuckooFilter::from_fields(const Fields& fields) {
  const auto [buckets, bucket_size, iterations, expansion, layers, items, deletions] = fields;
  const bool possible = std::has_single_bit(buckets) && buckets >= 2 && buckets <= kMostCapacity && bucket_size > 0 &&
                        bucket_size <= kMostBucketSize && iterations > 0 && iterations <= kMostIterations &&
                        std::popcount(expansion) <= 1 && expansion <= kMostExpansion && layers > 0;
  if (!possible) return damaged_chunk("no filter has such settings");
  auto filter = std::make_unique<CuckooFilter>(Shape{buckets, bucket_size, iterations, expansion});
  while (filter->layer_count() < layers) {
    const std::optional<std::uint64_t> size = filter->next_layer_size();
    if (!size) return damaged_chunk("the filter is too large");
    filter->expect_layer(*size);
  }
  if (items > filter->size()) return damaged_chunk("the filter has more items than capacity");
  filter->items_ = items;
  filter->deletions_ = deletions;
  return std::unique_ptr<Filter>(std::move(filter));
}

}  // namespace redoubt::server::filter
