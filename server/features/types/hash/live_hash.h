// A key's hash as a command sees it: without the fields whose time has passed.
// Where the node may delete them, opening deletes those that the command names and a few more, and replicates that.
// The rest are hidden until the expiry cycle, or the primary, deletes them.
#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "server/data/keyspace/db.h"
#include "server/features/types/hash/hash.h"

namespace redoubt::server {

// One step of the expiry cycle: deletes a bounded number of overdue fields, and the key with the last of them.
void expire_some_fields(Db& db, const Key& key);

class LiveHash {
 public:
  // The command's fields are every `step`th of `names`.
  static Result<LiveHash> open(Db& db, const Key& key, std::span<const std::string_view> names = {},
                               std::size_t step = 1);

  bool exists() const { return hash_ != nullptr; }
  // The stored hash, made if there is none. The caller must fill a new one.
  Hash& stored() { return *(hash_ != nullptr ? hash_ : hash_ = db_->create<Hash>(key_)); }
  const Key& key() const { return key_; }

  std::optional<Field> find(std::string_view name) const {
    std::optional<Field> field = hash_ != nullptr ? hash_->find(name) : std::nullopt;
    return field && hides(*field) ? std::nullopt : field;
  }
  std::size_t size() const;
  void for_each(Hash::Visitor visit) const;
  std::uint32_t scan(std::uint32_t cursor, std::size_t wanted, Hash::Visitor visit) const;
  void draw(Random& random, std::size_t count, Hash::Visitor visit) const;

 private:
  LiveHash(Db& db, const Key& key, Hash* hash) : db_(&db), key_(key), hash_(hash) {}
  bool hides(const Field& field) const { return hiding_ && field.overdue(db_->now()); }

  Db* db_;
  Key key_;
  Hash* hash_;
  bool hiding_ = false;
};

}  // namespace redoubt::server
