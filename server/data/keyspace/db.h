// A database as commands see it: expired keys are gone, uses are counted, and changes reach whoever watches.
// A Record* or string view lasts until that key next changes; an Object* lasts until its key is replaced or removed.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string_view>

#include "common/base/result.h"
#include "server/data/keyspace/errors.h"
#include "server/data/keyspace/key.h"
#include "server/data/keyspace/record.h"

namespace redoubt::server {

class KeyTable;
struct KeyspaceContext;

// The classes of notify-keyspace-events.
enum class Event : std::uint8_t {
  kGeneric,
  kString,
  kList,
  kSet,
  kHash,
  kSortedSet,
  kExpired,
  kEvicted,
  kStream,
  kModule,
  kKeyMiss,
  kNew,
  kOverwritten,
  kTypeChanged,
};

class Db {
 public:
  using Fields = std::span<const std::string_view>;

  Db(int index, KeyTable& table, KeyspaceContext& context) : index_(index), table_(table), context_(context) {}

  int index() const { return index_; }
  KeyTable& table() { return table_; }
  // Stands still through a command, a transaction or a script.
  UnixMillis now() const;

  // How to treat something whose time has passed, be it a key or a part of one.
  enum class Lapsed {
    kLive,    // The command comes from a stream, whose source decides what expires.
    kHidden,  // This node may not delete it now: it is a replica, or writes are held.
    kDelete,  // Delete it, and replicate that.
  };
  Lapsed lapsed(Slot slot) const;

  Record* find(const Key& key);
  Record* peek(const Key& key);          // Does not count as a use for eviction.
  Record* find_quietly(const Key& key);  // Nor as a hit or a miss.

  // Nothing or null if the key is absent; WRONGTYPE if it holds something else.
  Result<std::optional<std::string_view>> string(const Key& key);
  Result<Record*> find(const Key& key, ValueType type);
  template <typename T>
  Result<T*> object(const Key& key) {
    const Record* record = TRY(find(key, T::kType));
    return record == nullptr ? nullptr : static_cast<T*>(record->object());
  }
  // The caller must fill a new one: empty collections do not exist.
  template <typename T>
  Result<T*> object_or_create(const Key& key) {
    T* found = TRY(object<T>(key));
    return found != nullptr ? found : create<T>(key);
  }
  template <typename T>
  T* create(const Key& key) {
    return static_cast<T*>(put_object(key, std::make_unique<T>())->object());
  }

  // None of these reports its change: follow it with changed(). The first two replace a value of any type.
  Record* put_string(const Key& key, std::string_view value, Expiry expiry = {});
  Record* put_object(const Key& key, std::unique_ptr<Object> value, Expiry expiry = {});
  bool erase(const Key& key);
  // `current` is what find() gave for the key.
  Record* replace_with_string(const Key& key, Record* current, std::string_view value, Expiry expiry);
  Record* update_string(const Key& key, Record* current, std::string_view value);  // Keeps the expiry.
  // The string's bytes to change in place, cut or padded with zeros to `size`. Creates the key if `current` is null.
  std::span<char> edit_string(const Key& key, Record* current, std::size_t size);
  Record* set_expiry(const Key& key, Record* current, Expiry expiry);
  // A part of the key's Object now expires at this time; see Object::next_deadline().
  void note_deadline(const Key& key, UnixMillis deadline);

  // The running command changed the key: it is replicated, and WATCH, tracking and blocked clients are told.
  void modified(const Key& key);
  void notify(const Key& key, Event kind, std::string_view event, Fields fields = {});
  void changed(const Key& key, Event kind, std::string_view event, Fields fields = {}) {
    modified(key);
    notify(key, kind, event, fields);
  }
  bool wants(Event kind) const;  // Whether it is worth gathering the fields for one.
  void fields_expired(const Key& key, Fields fields);
  // Removes a collection that the command has emptied, with the "del" event.
  void erase_emptied(const Key& key);

  // For changes that no command asked for, such as a hash field expiring: tells the watchers and replicates `effect`,
  // without making the running command replicate.
  void changed_by_node(const Key& key, std::span<const std::string_view> effect);
  // Deletes a key that has expired or is evicted, and replicates that.
  void drop(const Key& key, Record* current, Event cause);

 private:
  void created(const Key& key, Record& record);
  void overwritten(const Key& key, Record& record, ValueType old_type);

  int index_;
  KeyTable& table_;
  KeyspaceContext& context_;
};

}  // namespace redoubt::server
