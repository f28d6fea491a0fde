#include "server/data/codecs/own_object.h"

#include <atomic>

#include "common/base/text.h"
#include "server/data/keyspace/databases.h"

namespace redoubt::server {
namespace {

std::atomic<std::size_t> instances = 0;
std::atomic<std::uint64_t> made = 0;

void count_new() {
  ++instances;
  ++made;
}

// A refused replica asks again each second, and the key that was found last time will usually do.
const Record* find_own(const KeyTable& table, std::string& last_found) {
  const Record* found = table.find(Key(last_found));
  if (found != nullptr && is_own(found->type())) return found;
  found = nullptr;
  for (std::size_t slot = 0; slot < kSlotCount && found == nullptr && table.size() > 0; ++slot) {
    table.index_at(static_cast<Slot>(slot)).for_each([&](const Record* record) {
      if (is_own(record->type())) found = record;
    });
  }
  if (found != nullptr) last_found = found->name();
  return found;
}

}  // namespace

OwnObject::OwnObject() { count_new(); }
OwnObject::OwnObject(const OwnObject& other) : Object(other) { count_new(); }
OwnObject::~OwnObject() { --instances; }

std::uint64_t own_objects_made() { return made; }

std::optional<std::string> why_not_for_stock(const Databases& databases) {
  if (instances == 0) return std::nullopt;
  for (const KeyTable& table : databases.tables()) {
    if (const Record* record = find_own(table, databases.context().last_own_key)) {
      return fmt::format("key {} is of type {}, which only Redoubt can load", quote(record->name().substr(0, 200)),
                         type_name(record->type()));
    }
  }
  return std::nullopt;
}

}  // namespace redoubt::server
