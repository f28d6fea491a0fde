// The keys of one database, partitioned by slot. Plain storage: it knows no clock, client or replica, and shows
// expired keys like any others. Commands go through Db instead.
// - Slots come in pages that exist only once used, so an empty table costs almost nothing.
// - A table belongs to one thread at a time. Visitors must not change it.
#pragma once

#include <array>
#include <bitset>
#include <memory>
#include <span>
#include <vector>

#include "server/data/keyspace/hash_index.h"
#include "server/data/keyspace/key.h"
#include "server/data/keyspace/record.h"

namespace redoubt::server {

using SlotMask = std::bitset<kSlotCount>;

class KeyTable {
 public:
  using Visitor = FunctionRef<void(Record*)>;

  KeyTable();
  KeyTable(KeyTable&& other) noexcept;
  KeyTable& operator=(KeyTable&& other) noexcept;
  ~KeyTable();

  std::size_t size() const { return counts_.keys; }
  std::size_t volatile_size() const { return counts_.volatile_keys; }
  std::size_t size_of(Slot slot) const { return index_at(slot).size(); }
  std::size_t index_memory() const;

  Record* find(const Key& key) const { return index_at(key.slot).find(key.name, key.hash); }
  const HashIndex<Record>& index_at(Slot slot) const {
    const Page* page = pages_[index_of(slot) / kSlotsPerPage].get();
    return page == nullptr ? kNoKeys : page->indexes[index_of(slot) % kSlotsPerPage];
  }

  // Starts loading the records of these keys, so that their cache misses overlap.
  void prefetch(std::span<const Key> keys) const;

  // In these, `current` is what find(key) returns, and the result takes its place.
  Record* put_string(const Key& key, Record* current, std::string_view value, Expiry expiry);
  Record* put_object(const Key& key, Record* current, std::unique_ptr<Object> value, Expiry expiry);
  Record* set_expiry(const Key& key, Record* current, Expiry expiry);
  // Keeps the front of the string and pads it with zeros. Growth leaves room for more.
  Record* resize_string(const Key& key, Record* current, std::size_t size);
  Record* compact(const Key& key, Record* current);  // Moves the record out of a sparse slab.
  static std::span<char> string_bytes(Record& record);
  // Removes the key and hands over its Object, if it has one.
  std::unique_ptr<Object> extract(const Key& key, Record* current);
  void erase(const Key& key, Record* current);

  // Moves the keys of these slots into a table of their own, in time that depends only on the number of slots.
  KeyTable detach(const SlotMask& slots);

  void for_each(Visitor visit) const;
  // As HashIndex::scan(), across all slots.
  std::uint64_t scan(std::uint64_t cursor, Visitor visit) const;
  // Null if there is no such key.
  Record* random(Random& random) const;
  Record* random_volatile(Random& random) const;

  // Active expiry needs no index of its own: each slot keeps a time before which nothing in it expires.
  void note_deadline(Slot slot, UnixMillis deadline);
  // The first slot from `from` on whose time has passed, which is then forgotten: the caller notes what it leaves.
  std::optional<Slot> take_due_slot(std::size_t from, UnixMillis now);

 private:
  static constexpr std::size_t kSlotsPerPage = 128;
  static const HashIndex<Record> kNoKeys;

  struct Counts {
    std::size_t keys = 0;
    std::size_t volatile_keys = 0;
  };
  struct Page {
    Page() { deadlines.fill(UnixMillis::max()); }
    alignas(64) std::array<HashIndex<Record>, kSlotsPerPage> indexes;
    std::array<std::size_t, kSlotsPerPage> volatile_keys{};
    std::array<UnixMillis, kSlotsPerPage> deadlines;
    UnixMillis earliest = UnixMillis::max();
    Counts counts;
  };

  Page& page_of(Slot slot);
  void count(Slot slot, std::ptrdiff_t keys, std::ptrdiff_t volatile_keys);
  Record* store(const Key& key, Record* current, Expiry expiry, ValueType type, std::string_view payload,
                bool external);
  std::optional<Slot> random_slot(Random& random, bool among_volatile) const;

  std::array<std::unique_ptr<Page>, kSlotCount / kSlotsPerPage> pages_;
  Counts counts_;
};

// Every database of a node. One can be filled aside, on any thread, and then swapped in.
using Keyspace = std::vector<KeyTable>;

}  // namespace redoubt::server
