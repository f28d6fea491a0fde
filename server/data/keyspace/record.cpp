#include "server/data/keyspace/record.h"

#include <algorithm>
#include <new>

namespace redoubt::server {

std::size_t Record::memory_usage(std::size_t samples) const {
  constexpr std::size_t kShareOfIndex = 9;
  return kShareOfIndex + byte_size() + (object() == nullptr ? 0 : object()->memory_usage(samples));
}

Record* Record::make(std::string_view name, Expiry expiry, ValueType type, std::string_view payload, bool external) {
  auto* record = new (blocks::allocate(size_for(name.size(), expiry.has_value(), payload.size()))) Record();
  record->has_expiry_ = expiry.has_value();
  record->name_size_ = std::min<std::size_t>(name.size(), kLongName);
  char* at = const_cast<char*>(record->body()) + (expiry ? sizeof(std::int64_t) : 0);
  if (name.size() >= kLongName) {
    const auto size = static_cast<std::uint32_t>(name.size());
    std::memcpy(at, &size, sizeof size);
    at += sizeof size;
  }
  std::ranges::copy(name, at);
  record->overwrite(expiry, type, payload, external);
  return record;
}

void Record::overwrite(Expiry expiry, ValueType type, std::string_view bytes, bool external) {
  if (expiry) {
    const std::int64_t count = count_of(*expiry);
    std::memcpy(const_cast<char*>(body()), &count, sizeof count);
  }
  type_ = static_cast<unsigned>(type);
  value_size_ = external ? kExternal : bytes.size();
  if (!bytes.empty()) std::memmove(const_cast<char*>(payload()), bytes.data(), bytes.size());
}

}  // namespace redoubt::server
