// A hash table of pointers to entries that the caller owns. It indexes the keyspace and large collections.
// - A directory splits the hash space into segments of at most 64 buckets. One segment at a time grows, splits,
//   shrinks or merges, so no operation moves more than about 500 entries.
// - A cursor is a position in the hash space, so it stays valid whatever is resized.
// - An empty index allocates nothing. Visitors must not change the index.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <utility>

#include "common/base/function_ref.h"
#include "common/base/prefetch.h"
#include "server/data/keyspace/bucket.h"
#include "server/data/keyspace/hash.h"

namespace redoubt::server {

class UntypedIndex {
 public:
  using HashOf = std::uint64_t (*)(const void* entry);
  using Visitor = FunctionRef<void(void* entry)>;

  UntypedIndex() = default;
  UntypedIndex(UntypedIndex&& other) noexcept { swap(other); }
  UntypedIndex& operator=(UntypedIndex&& other) noexcept {
    swap(other);
    return *this;
  }
  ~UntypedIndex();

  std::size_t size() const { return size_; }
  std::size_t memory_usage() const;

  template <typename Matches>
  void* find(std::uint64_t hash, const Matches& matches) const {
    const Segment& segment = segment_at(position_of(hash));
    const std::uint8_t tag = Bucket::tag_of(hash);
    unsigned at = segment.home(position_of(hash));
    for (unsigned left = segment.bucket_count; left > 0; --left, at = segment.next(at)) {
      const Bucket& bucket = segment.buckets[at];
      for (unsigned places = bucket.match(tag); places != 0; places &= places - 1) {
        void* entry = bucket.entry(std::countr_zero(places));
        if (matches(entry)) return entry;
      }
      if (bucket.overflow == 0) break;
    }
    return nullptr;
  }

  void prefetch_bucket(std::uint64_t hash) const {
    const Segment& segment = segment_at(position_of(hash));
    const unsigned home = segment.home(position_of(hash));
    prefetch_memory(segment.buckets + home);
    prefetch_memory(segment.buckets + segment.next(home));  // Where it overflows to.
  }
  void prefetch_entry(std::uint64_t hash) const;

  void insert(std::uint64_t hash, void* entry, HashOf hash_of);
  void replace(std::uint64_t hash, const void* old_entry, void* entry);
  void erase(std::uint64_t hash, const void* entry, HashOf hash_of);

  void for_each(Visitor visit) const;
  std::uint32_t scan(std::uint32_t cursor, HashOf hash_of, Visitor visit) const;
  std::uint32_t scan_segment(std::uint32_t cursor, Visitor visit) const;
  void* random(Random& random) const;

 private:
  // The directory repeats a segment in each cell that it covers. Only the first copy's `size` is kept up to date.
  struct Segment {
    Bucket* buckets = nullptr;
    std::uint32_t size = 0;
    std::uint16_t bucket_count = 0;
    std::uint8_t depth = 0;  // How many leading bits its positions share.

    unsigned home(std::uint32_t position) const {
      return static_cast<unsigned>((std::uint64_t{position << depth} * bucket_count) >> 32);
    }
    unsigned next(unsigned at) const { return at + 1 == bucket_count ? 0 : at + 1; }
    std::uint64_t width() const { return std::uint64_t{1} << (32 - depth); }
    std::uint32_t start(std::uint32_t position) const { return position & ~static_cast<std::uint32_t>(width() - 1); }
    void place(std::uint64_t hash, void* entry);
    void for_each(Visitor visit) const;
  };

  static std::uint32_t position_of(std::uint64_t hash) { return static_cast<std::uint32_t>(hash >> 32); }
  static Segment make_segment(unsigned bucket_count, unsigned depth);

  const Segment& segment_at(std::uint32_t position) const {
    return directory_ == nullptr ? only_ : directory_[position >> (32 - depth_)];
  }
  Segment& first_copy(std::uint32_t position);
  std::pair<unsigned, unsigned> locate(const Segment& segment, std::uint64_t hash, const void* entry) const;
  void install(std::uint32_t position, const Segment& segment);
  void resize(std::uint32_t position, unsigned bucket_count, HashOf hash_of);
  void split(std::uint32_t position, HashOf hash_of);
  bool merge(std::uint32_t position, HashOf hash_of);
  void for_each_segment(FunctionRef<void(const Segment&)> visit) const;
  void swap(UntypedIndex& other) noexcept;

  Segment only_;  // In use until the first split.
  Segment* directory_ = nullptr;
  std::uint64_t size_ : 56 = 0;
  std::uint64_t depth_ : 8 = 0;
};

// `Entry` has `std::string_view name() const`. Every `hash` is hash_bytes() of the entry's name.
template <typename Entry>
class HashIndex {
 public:
  using Visitor = FunctionRef<void(Entry*)>;

  std::size_t size() const { return index_.size(); }
  bool empty() const { return size() == 0; }
  std::size_t memory_usage() const { return index_.memory_usage(); }  // Without the entries.

  Entry* find(std::string_view name, std::uint64_t hash) const {
    return static_cast<Entry*>(
        index_.find(hash, [name](const void* entry) { return static_cast<const Entry*>(entry)->name() == name; }));
  }
  Entry* find(std::string_view name) const { return find(name, hash_bytes(name)); }
  void prefetch_bucket(std::uint64_t hash) const { index_.prefetch_bucket(hash); }
  void prefetch_entry(std::uint64_t hash) const { index_.prefetch_entry(hash); }
  const UntypedIndex& untyped() const { return index_; }

  // No entry may have this name yet.
  void insert(std::uint64_t hash, Entry* entry) { index_.insert(hash, entry, hash_of); }
  // These two find the old entry by its address, and do not read it.
  void replace(std::uint64_t hash, const Entry* old_entry, Entry* entry) { index_.replace(hash, old_entry, entry); }
  void erase(std::uint64_t hash, const Entry* entry) { index_.erase(hash, entry, hash_of); }

  // The visitor may free the entries, if the index is then only destroyed.
  void for_each(Visitor visit) const {
    index_.for_each([&](void* entry) { visit(static_cast<Entry*>(entry)); });
  }
  // Visits a handful of entries and returns the next cursor. From 0 back to 0, each entry present throughout is
  // visited exactly once.
  std::uint32_t scan(std::uint32_t cursor, Visitor visit) const {
    return index_.scan(cursor, hash_of, [&](void* entry) { visit(static_cast<Entry*>(entry)); });
  }
  // The same, a segment at a time and without hashing, but an entry may be visited twice.
  std::uint32_t scan_segment(std::uint32_t cursor, Visitor visit) const {
    return index_.scan_segment(cursor, [&](void* entry) { visit(static_cast<Entry*>(entry)); });
  }
  // Close to uniform. Null if empty.
  Entry* random(Random& random) const { return static_cast<Entry*>(index_.random(random)); }

 private:
  static std::uint64_t hash_of(const void* entry) { return hash_bytes(static_cast<const Entry*>(entry)->name()); }

  UntypedIndex index_;
};

}  // namespace redoubt::server
