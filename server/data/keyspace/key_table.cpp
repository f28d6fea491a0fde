#include "server/data/keyspace/key_table.h"

#include <algorithm>

#include "common/base/prefetch.h"
#include "server/data/keyspace/disposal.h"

namespace redoubt::server {

const HashIndex<Record> KeyTable::kNoKeys;

KeyTable::KeyTable() = default;

KeyTable::KeyTable(KeyTable&& other) noexcept { *this = std::move(other); }

KeyTable& KeyTable::operator=(KeyTable&& other) noexcept {
  std::swap(pages_, other.pages_);
  std::swap(counts_, other.counts_);
  return *this;
}

KeyTable::~KeyTable() {
  for_each([](Record* record) {
    delete record->object();
    blocks::release(record, record->byte_size());
  });
}

std::size_t KeyTable::index_memory() const {
  std::size_t bytes = 0;
  for (const auto& page : pages_) {
    if (!page) continue;
    bytes += sizeof(Page);
    for (const auto& index : page->indexes) bytes += index.memory_usage();
  }
  return bytes;
}

void KeyTable::prefetch(std::span<const Key> keys) const {
  if (keys.size() < 2) return;
  // Each pass starts the loads that the next one needs.
  for (const Key& key : keys) prefetch_memory(&index_at(key.slot));
  for (const Key& key : keys) index_at(key.slot).prefetch_bucket(key.hash);
  for (const Key& key : keys) index_at(key.slot).prefetch_entry(key.hash);
}

Record* KeyTable::put_string(const Key& key, Record* current, std::string_view value, Expiry expiry) {
  Object* const old = current == nullptr ? nullptr : current->object();
  if (value.size() <= Record::kLongestInlineValue) {
    Record* record = store(key, current, expiry, ValueType::kString, value, false);
    if (old != nullptr) dispose(std::unique_ptr<Object>(old));
    return record;
  }
  if (old != nullptr && current->type() == ValueType::kString) {
    auto& string = static_cast<LongString&>(*old);
    if (value.size() <= string.capacity() && value.size() >= string.capacity() / 2) {
      string.set_size(value.size());
      std::memmove(string.bytes().data(), value.data(), value.size());
      return set_expiry(key, current, expiry);
    }
  }
  return put_object(key, current, LongString::make(value), expiry);
}

Record* KeyTable::put_object(const Key& key, Record* current, std::unique_ptr<Object> value, Expiry expiry) {
  Object* const old = current == nullptr ? nullptr : current->object();
  Object* const object = value.release();
  Record* record =
      store(key, current, expiry, object->type(), {reinterpret_cast<const char*>(&object), sizeof(void*)}, true);
  if (const Expiry deadline = object->next_deadline()) note_deadline(key.slot, *deadline);
  if (old != nullptr) dispose(std::unique_ptr<Object>(old));
  return record;
}

Record* KeyTable::set_expiry(const Key& key, Record* current, Expiry expiry) {
  return store(key, current, expiry, current->type(), current->payload_bytes(), current->object() != nullptr);
}

Record* KeyTable::resize_string(const Key& key, Record* current, std::size_t size) {
  const std::string_view old = current == nullptr ? std::string_view() : current->string();
  const Expiry expiry = current == nullptr ? std::nullopt : current->expiry();
  const std::size_t kept = std::min(old.size(), size);
  auto* string = current == nullptr ? nullptr : static_cast<LongString*>(current->object());
  if (string == nullptr && size <= Record::kLongestInlineValue) {
    char padded[Record::kLongestInlineValue] = {};
    old.copy(padded, kept);
    return put_string(key, current, {padded, size}, expiry);
  }
  if (string == nullptr || size > string->capacity()) {
    // Room in proportion to the old size keeps repeated appends linear.
    std::unique_ptr<LongString> grown = LongString::make(old, std::max(size, old.size() + old.size() / 4));
    string = grown.get();
    current = put_object(key, current, std::move(grown), expiry);
  }
  string->set_size(size);
  std::memset(string->bytes().data() + kept, 0, size - kept);
  return current;
}

std::span<char> KeyTable::string_bytes(Record& record) {
  const std::string_view string = record.string();
  return {const_cast<char*>(string.data()), string.size()};
}

std::unique_ptr<Object> KeyTable::extract(const Key& key, Record* current) {
  std::unique_ptr<Object> object(current->object());
  page_of(key.slot).indexes[index_of(key.slot) % kSlotsPerPage].erase(key.hash, current);
  count(key.slot, -1, current->has_expiry_ ? -1 : 0);
  blocks::release(current, current->byte_size());
  // Otherwise eviction could never get below the cost of the pages that were once used.
  if (page_of(key.slot).counts.keys == 0 && size() > 0) pages_[index_of(key.slot) / kSlotsPerPage].reset();
  return object;
}

void KeyTable::erase(const Key& key, Record* current) {
  if (std::unique_ptr<Object> object = extract(key, current)) dispose(std::move(object));
}

Record* KeyTable::compact(const Key& key, Record* current) {
  auto* const copy = static_cast<Record*>(blocks::denser_copy(current, current->byte_size()));
  if (copy == nullptr) return current;
  page_of(key.slot).indexes[index_of(key.slot) % kSlotsPerPage].replace(key.hash, current, copy);
  blocks::release(current, copy->byte_size());
  return copy;
}

KeyTable KeyTable::detach(const SlotMask& slots) {
  KeyTable detached;
  for (std::size_t number = 0; number < kSlotCount; ++number) {
    const auto slot = static_cast<Slot>(number);
    if (!slots[number] || size_of(slot) == 0) continue;
    const std::size_t at = number % kSlotsPerPage;
    Page& page = page_of(slot);
    const auto keys = static_cast<std::ptrdiff_t>(page.indexes[at].size());
    const auto volatile_keys = static_cast<std::ptrdiff_t>(page.volatile_keys[at]);
    std::swap(page.indexes[at], detached.page_of(slot).indexes[at]);
    detached.note_deadline(slot, page.deadlines[at]);
    detached.count(slot, keys, volatile_keys);
    count(slot, -keys, -volatile_keys);
  }
  return detached;
}

void KeyTable::for_each(Visitor visit) const {
  for (const auto& page : pages_) {
    if (!page) continue;
    for (const auto& index : page->indexes) index.for_each(visit);
  }
}

std::uint64_t KeyTable::scan(std::uint64_t cursor, Visitor visit) const {
  // The slot sits above the position in its index.
  const auto next_used = [&](std::uint64_t slot) {
    while (slot < kSlotCount && size_of(static_cast<Slot>(slot)) == 0) {
      slot = pages_[slot / kSlotsPerPage] ? slot + 1 : (slot / kSlotsPerPage + 1) * kSlotsPerPage;
    }
    return slot;
  };
  const std::uint64_t slot = next_used(cursor >> 32);
  if (slot >= kSlotCount) return 0;
  const std::uint32_t position = slot == cursor >> 32 ? static_cast<std::uint32_t>(cursor) : 0;
  if (const std::uint32_t next = index_at(static_cast<Slot>(slot)).scan(position, visit)) return slot << 32 | next;
  return (next_used(slot + 1) % kSlotCount) << 32;
}

Record* KeyTable::random(Random& random) const {
  const std::optional<Slot> slot = random_slot(random, false);
  return slot ? index_at(*slot).random(random) : nullptr;
}

Record* KeyTable::random_volatile(Random& random) const {
  constexpr int kDrawsInSlot = 128;  // One slot may hold a few such keys among millions.
  while (const std::optional<Slot> slot = random_slot(random, true)) {
    for (int draws = 0; draws < kDrawsInSlot; ++draws) {
      if (Record* record = index_at(*slot).random(random); record->has_expiry_) return record;
    }
  }
  return nullptr;
}

void KeyTable::note_deadline(Slot slot, UnixMillis deadline) {
  Page& page = page_of(slot);
  UnixMillis& noted = page.deadlines[index_of(slot) % kSlotsPerPage];
  noted = std::min(noted, deadline);
  page.earliest = std::min(page.earliest, deadline);
}

std::optional<Slot> KeyTable::take_due_slot(std::size_t from, UnixMillis now) {
  for (std::size_t number = from / kSlotsPerPage; number < pages_.size(); ++number) {
    Page* page = pages_[number].get();
    if (page == nullptr || page->earliest >= now) continue;
    for (std::size_t slot = std::max(from, number * kSlotsPerPage); slot < (number + 1) * kSlotsPerPage; ++slot) {
      UnixMillis& deadline = page->deadlines[slot % kSlotsPerPage];
      if (deadline >= now) continue;
      deadline = UnixMillis::max();
      return static_cast<Slot>(slot);
    }
    page->earliest = std::ranges::min(page->deadlines);
  }
  return std::nullopt;
}

KeyTable::Page& KeyTable::page_of(Slot slot) {
  std::unique_ptr<Page>& page = pages_[index_of(slot) / kSlotsPerPage];
  if (!page) page = std::make_unique<Page>();
  return *page;
}

void KeyTable::count(Slot slot, std::ptrdiff_t keys, std::ptrdiff_t volatile_keys) {
  Page& page = page_of(slot);
  if (volatile_keys != 0) page.volatile_keys[index_of(slot) % kSlotsPerPage] += volatile_keys;
  for (Counts* counts : {&page.counts, &counts_}) {
    counts->keys += keys;
    counts->volatile_keys += volatile_keys;
  }
}

Record* KeyTable::store(const Key& key, Record* current, Expiry expiry, ValueType type, std::string_view payload,
                        bool external) {
  const bool expires = expiry.has_value();
  if (expires) note_deadline(key.slot, *expiry);
  if (current != nullptr && current->has_expiry_ == expires &&
      Record::size_for(key.name.size(), expires, payload.size()) == current->byte_size()) {
    current->overwrite(expiry, type, payload, external);
    return current;
  }
  Record* record = Record::make(key.name, expiry, type, payload, external);
  HashIndex<Record>& index = page_of(key.slot).indexes[index_of(key.slot) % kSlotsPerPage];
  if (current == nullptr) {
    index.insert(key.hash, record);
    count(key.slot, 1, expires ? 1 : 0);
    return record;
  }
  record->set_access(current->access());
  index.replace(key.hash, current, record);
  count(key.slot, 0, (expires ? 1 : 0) - (current->has_expiry_ ? 1 : 0));
  blocks::release(current, current->byte_size());
  return record;
}

std::optional<Slot> KeyTable::random_slot(Random& random, bool among_volatile) const {
  const auto weight = among_volatile ? &Counts::volatile_keys : &Counts::keys;
  if (counts_.*weight == 0) return std::nullopt;
  std::size_t left = random.below(counts_.*weight);
  for (std::size_t number = 0;; ++number) {
    const Page* page = pages_[number].get();
    if (page == nullptr) continue;
    if (left >= page->counts.*weight) {
      left -= page->counts.*weight;
      continue;
    }
    for (std::size_t at = 0;; ++at) {
      const std::size_t here = among_volatile ? page->volatile_keys[at] : page->indexes[at].size();
      if (left < here) return static_cast<Slot>(number * kSlotsPerPage + at);
      left -= here;
    }
  }
}

}  // namespace redoubt::server
