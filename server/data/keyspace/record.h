// One key in one allocation: a 5-byte header, [8-byte expiry], [4-byte length of a long name], the name, and then a
// short string's bytes or a pointer to an Object. An 11-byte name with a 32-byte value takes 48 bytes.
// Only KeyTable makes, resizes and frees records; any change to a key may move its record.
#pragma once

#include <cstdint>
#include <cstring>
#include <optional>
#include <string_view>

#include "common/base/time.h"
#include "common/memory/blocks.h"
#include "server/data/keyspace/long_string.h"

namespace redoubt::server {

using Expiry = std::optional<UnixMillis>;

class [[gnu::packed]] Record {
 public:
  static constexpr std::size_t kLongestInlineValue = 254;
  static constexpr unsigned kAccessBits = 20;

  Record(const Record&) = delete;

  ValueType type() const { return static_cast<ValueType>(type_); }
  Expiry expiry() const { return has_expiry_ ? Expiry(unix_millis(load<std::int64_t>(body()))) : std::nullopt; }
  bool expired(UnixMillis now) const { return has_expiry_ && load<std::int64_t>(body()) < count_of(now); }

  std::string_view name() const {
    const char* at = body() + (has_expiry_ ? sizeof(std::int64_t) : 0);
    if (name_size_ != kLongName) return {at, name_size_};
    return {at + sizeof(std::uint32_t), load<std::uint32_t>(at)};
  }
  // Only for a string.
  std::string_view string() const {
    if (value_size_ != kExternal) return {payload(), value_size_};
    return static_cast<const LongString*>(object())->view();
  }
  // Null for a short string. Objects stay where they are when their record moves.
  Object* object() const { return value_size_ == kExternal ? load<Object*>(payload()) : nullptr; }

  // What eviction knows of the key's use; see AccessClock.
  std::uint32_t access() const { return access_; }
  void set_access(std::uint32_t access) { access_ = access; }

  std::size_t byte_size() const { return size_for(name().size(), has_expiry_, payload_bytes().size()); }
  std::size_t memory_usage(std::size_t samples) const;

 private:
  friend class KeyTable;
  static constexpr unsigned kLongName = 127;
  static constexpr unsigned kExternal = 255;

  Record() = default;

  template <typename T>
  static T load(const char* at) {
    T value;
    std::memcpy(&value, at, sizeof(T));
    return value;
  }
  static std::size_t size_for(std::size_t name_size, bool has_expiry, std::size_t payload_size) {
    const std::size_t exact = sizeof(Record) + (has_expiry ? sizeof(std::int64_t) : 0) +
                              (name_size >= kLongName ? sizeof(std::uint32_t) : 0) + name_size + payload_size;
    return blocks::cost_of(exact);
  }
  // `payload` is the string's bytes, or those of the Object's pointer if `external`.
  static Record* make(std::string_view name, Expiry expiry, ValueType type, std::string_view payload, bool external);

  const char* body() const { return reinterpret_cast<const char*>(this + 1); }
  const char* payload() const { return name().end(); }
  std::string_view payload_bytes() const { return {payload(), value_size_ == kExternal ? sizeof(void*) : value_size_}; }
  void overwrite(Expiry expiry, ValueType type, std::string_view payload, bool external);

  std::uint8_t value_size_;
  std::uint8_t name_size_ : 7;
  bool has_expiry_ : 1;
  std::uint32_t type_ : 4;
  std::uint32_t access_ : kAccessBits;
};

static_assert(sizeof(Record) == 5);

}  // namespace redoubt::server
