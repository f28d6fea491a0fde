#include "server/data/keyspace/hash_index.h"

#include <algorithm>
#include <cstdlib>
#include <vector>

#include "common/base/check.h"
#include "common/base/prefetch.h"

namespace redoubt::server {
namespace {

// Small steps keep segments between 70% and 89% full. Each is an exact size class of the allocator.
constexpr unsigned kBucketCounts[] = {1, 2, 3, 4, 5, 6, 8, 10, 12, 16, 20, 24, 32, 40, 48, 64};
constexpr unsigned kMostBuckets = 64;
constexpr unsigned kFullPerBucket = 8;
constexpr unsigned kRoomyPerBucket = 7;
constexpr unsigned kSparsePerBucket = 2;
constexpr unsigned kMergeBelow = 128;
constexpr std::uint8_t kStuckOverflow = 255;

unsigned buckets_for(std::size_t entries) {
  for (const unsigned count : kBucketCounts) {
    if (count * kRoomyPerBucket >= entries) return count;
  }
  return kMostBuckets;
}

}  // namespace

void UntypedIndex::Segment::place(std::uint64_t hash, void* entry) {
  for (unsigned at = home(position_of(hash));; at = next(at)) {
    Bucket& bucket = buckets[at];
    if (const unsigned free_places = bucket.match(Bucket::kEmpty); free_places != 0) {
      const unsigned chosen = std::countr_zero(free_places);
      bucket.tags[chosen] = Bucket::tag_of(hash);
      bucket.set_entry(chosen, entry);
      ++size;
      return;
    }
    if (bucket.overflow != kStuckOverflow) ++bucket.overflow;
  }
}

void UntypedIndex::Segment::for_each(Visitor visit) const {
  constexpr unsigned kBucketsAhead = 3;  // Visitors read the entries, which lie all over the heap.
  for (unsigned at = 0; at < bucket_count + kBucketsAhead; ++at) {
    if (at < bucket_count) {
      for (unsigned places = buckets[at].occupied(); places != 0; places &= places - 1) {
        prefetch_memory(buckets[at].entry(std::countr_zero(places)));
      }
    }
    if (at < kBucketsAhead) continue;
    const Bucket& bucket = buckets[at - kBucketsAhead];
    for (unsigned places = bucket.occupied(); places != 0; places &= places - 1) {
      visit(bucket.entry(std::countr_zero(places)));
    }
  }
}

UntypedIndex::~UntypedIndex() {
  for_each_segment([](const Segment& segment) { std::free(segment.buckets); });
  delete[] directory_;
}

void UntypedIndex::swap(UntypedIndex& other) noexcept {
  std::swap(only_, other.only_);
  std::swap(directory_, other.directory_);
  const std::uint64_t size = size_;
  const std::uint64_t depth = depth_;
  size_ = other.size_;
  depth_ = other.depth_;
  other.size_ = size;
  other.depth_ = depth;
}

std::size_t UntypedIndex::memory_usage() const {
  std::size_t bytes = directory_ == nullptr ? 0 : sizeof(Segment) << depth_;
  for_each_segment([&](const Segment& segment) { bytes += segment.bucket_count * sizeof(Bucket); });
  return bytes;
}

void UntypedIndex::prefetch_entry(std::uint64_t hash) const {
  find(hash, [](const void* entry) {
    prefetch_memory(entry);
    prefetch_memory(static_cast<const char*>(entry) + 47);  // A typical record may straddle two lines.
    return true;
  });
}

void UntypedIndex::insert(std::uint64_t hash, void* entry, HashOf hash_of) {
  const std::uint32_t position = position_of(hash);
  Segment* segment = &first_copy(position);
  while (segment->size >= segment->bucket_count * kFullPerBucket) {
    if (segment->bucket_count == kMostBuckets) {
      split(position, hash_of);
    } else {
      resize(position, *std::ranges::upper_bound(kBucketCounts, segment->bucket_count), hash_of);
    }
    segment = &first_copy(position);
  }
  segment->place(hash, entry);
  ++size_;
}

void UntypedIndex::replace(std::uint64_t hash, const void* old_entry, void* entry) {
  const Segment& segment = segment_at(position_of(hash));
  const auto [at, place] = locate(segment, hash, old_entry);
  segment.buckets[at].set_entry(place, entry);
}

void UntypedIndex::erase(std::uint64_t hash, const void* entry, HashOf hash_of) {
  const std::uint32_t position = position_of(hash);
  Segment& segment = first_copy(position);
  const auto [at, place] = locate(segment, hash, entry);
  segment.buckets[at].tags[place] = Bucket::kEmpty;
  for (unsigned passed = segment.home(position); passed != at; passed = segment.next(passed)) {
    if (segment.buckets[passed].overflow != kStuckOverflow) --segment.buckets[passed].overflow;
  }
  --segment.size;
  if (--size_ == 0) {
    UntypedIndex().swap(*this);
  } else if (!merge(position, hash_of) && segment.bucket_count > 1 &&
             segment.size < segment.bucket_count * kSparsePerBucket) {
    resize(position, buckets_for(segment.size), hash_of);
  }
}

void UntypedIndex::for_each(Visitor visit) const {
  for_each_segment([&](const Segment& segment) { segment.for_each(visit); });
}

std::uint32_t UntypedIndex::scan(std::uint32_t cursor, HashOf hash_of, Visitor visit) const {
  if (size_ == 0) return 0;
  const Segment& segment = segment_at(cursor);
  unsigned at = segment.home(cursor);
  // The first position whose home is a later bucket.
  const std::uint64_t end =
      segment.start(cursor) + ((at + 1) * segment.width() + segment.bucket_count - 1) / segment.bucket_count;
  for (unsigned left = segment.bucket_count; left > 0; --left, at = segment.next(at)) {
    const Bucket& bucket = segment.buckets[at];
    for (unsigned places = bucket.occupied(); places != 0; places &= places - 1) {
      void* entry = bucket.entry(std::countr_zero(places));
      const std::uint32_t position = position_of(hash_of(entry));
      if (position >= cursor && position < end) visit(entry);
    }
    if (bucket.overflow == 0) break;
  }
  return static_cast<std::uint32_t>(end);
}

std::uint32_t UntypedIndex::scan_segment(std::uint32_t cursor, Visitor visit) const {
  const Segment& segment = segment_at(cursor);
  segment.for_each(visit);
  return static_cast<std::uint32_t>(segment.start(cursor) + segment.width());
}

void* UntypedIndex::random(Random& random) const {
  if (size_ == 0) return nullptr;
  while (true) {
    const Segment& segment = segment_at(position_of(random()));
    for (int attempt = 0; attempt < 16; ++attempt) {
      const Bucket& bucket = segment.buckets[random.below(segment.bucket_count)];
      const auto place = static_cast<unsigned>(random.below(Bucket::kPlaces));
      if (bucket.tags[place] != Bucket::kEmpty) return bucket.entry(place);
    }
  }
}

UntypedIndex::Segment UntypedIndex::make_segment(unsigned bucket_count, unsigned depth) {
  void* buckets = std::aligned_alloc(alignof(Bucket), bucket_count * sizeof(Bucket));
  REDOUBT_CHECK(buckets != nullptr);
  std::memset(buckets, 0, bucket_count * sizeof(Bucket));
  return {static_cast<Bucket*>(buckets), 0, static_cast<std::uint16_t>(bucket_count), static_cast<std::uint8_t>(depth)};
}

UntypedIndex::Segment& UntypedIndex::first_copy(std::uint32_t position) {
  return directory_ == nullptr ? only_ : directory_[segment_at(position).start(position) >> (32 - depth_)];
}

std::pair<unsigned, unsigned> UntypedIndex::locate(const Segment& segment, std::uint64_t hash,
                                                   const void* entry) const {
  unsigned at = segment.home(position_of(hash));
  for (unsigned left = segment.bucket_count;; --left, at = segment.next(at)) {
    REDOUBT_CHECK(left > 0);
    for (unsigned places = segment.buckets[at].match(Bucket::tag_of(hash)); places != 0; places &= places - 1) {
      const unsigned place = std::countr_zero(places);
      if (segment.buckets[at].entry(place) == entry) return {at, place};
    }
  }
}

void UntypedIndex::install(std::uint32_t position, const Segment& segment) {
  if (segment.depth == 0) {
    delete[] std::exchange(directory_, nullptr);
    depth_ = 0;
    only_ = segment;
    return;
  }
  if (segment.depth > depth_) {
    const std::size_t cells = std::size_t{2} << depth_;
    auto* doubled = new Segment[cells];
    for (std::size_t cell = 0; cell < cells; ++cell) doubled[cell] = depth_ == 0 ? only_ : directory_[cell / 2];
    delete[] std::exchange(directory_, doubled);
    ++depth_;
  }
  std::fill_n(directory_ + (segment.start(position) >> (32 - depth_)), 1ULL << (depth_ - segment.depth), segment);
}

void UntypedIndex::resize(std::uint32_t position, unsigned bucket_count, HashOf hash_of) {
  const Segment old = first_copy(position);
  Segment resized = make_segment(bucket_count, old.depth);
  old.for_each([&](void* entry) { resized.place(hash_of(entry), entry); });
  std::free(old.buckets);
  install(position, resized);
}

void UntypedIndex::split(std::uint32_t position, HashOf hash_of) {
  const Segment old = first_copy(position);
  const auto upper_bit = static_cast<std::uint32_t>(old.width() / 2);
  std::vector<std::pair<std::uint64_t, void*>> halves[2];
  old.for_each([&](void* entry) {
    const std::uint64_t hash = hash_of(entry);
    halves[(position_of(hash) & upper_bit) != 0 ? 1 : 0].emplace_back(hash, entry);
  });
  std::free(old.buckets);
  for (unsigned half = 0; half < 2; ++half) {
    Segment segment = make_segment(buckets_for(halves[half].size()), old.depth + 1);
    for (const auto& [hash, entry] : halves[half]) segment.place(hash, entry);
    install(old.start(position) + half * upper_bit, segment);
  }
}

bool UntypedIndex::merge(std::uint32_t position, HashOf hash_of) {
  const Segment own = first_copy(position);
  if (own.depth == 0 || own.size >= kMergeBelow) return false;
  const Segment buddy = first_copy(position ^ static_cast<std::uint32_t>(own.width()));
  if (buddy.depth != own.depth || own.size + buddy.size >= kMergeBelow) return false;
  Segment merged = make_segment(buckets_for(own.size + buddy.size), own.depth - 1);
  for (const Segment& half : {own, buddy}) {
    half.for_each([&](void* entry) { merged.place(hash_of(entry), entry); });
    std::free(half.buckets);
  }
  install(position, merged);
  return true;
}

void UntypedIndex::for_each_segment(FunctionRef<void(const Segment&)> visit) const {
  for (std::uint64_t position = 0; position >> 32 == 0;) {
    const Segment& segment = segment_at(static_cast<std::uint32_t>(position));
    position += segment.width();
    visit(segment);
  }
}

}  // namespace redoubt::server
