// Objects as they are stored: compressed, checksummed, and encrypted if there is a key.
// - A reader yields only bytes that it has verified, and reports an end only at the true one.
// - An object is bound to its name, so one that is copied over another counts as damaged.
// - As for ObjectStore, calls block and any thread may make them.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "clusterd/storage/object_store.h"

namespace redoubt::clusterd {

inline bool blames_key(const Error& failure) { return failure.message.starts_with("the key of "); }

class Vault {
 public:
  Vault(std::unique_ptr<ObjectStore> store, std::vector<std::string> keys);

  ObjectStore& store() const { return *store_; }
  bool encrypts() const { return !keys_.empty(); }

  std::string seal(const std::string& name, std::string_view bytes) const;  // For store().put().
  Status put(const std::string& name, std::string_view bytes) const { return store_->put(name, seal(name, bytes)); }
  Result<std::unique_ptr<Upload>> begin_upload(const std::string& name) const;

  // A wrong or absent key is an error that names the object and says so, and for which blames_key() is true.
  Result<rdb::Source> open(const std::string& name) const;
  Result<std::string> get(const std::string& name) const;  // For small objects: one of over 256 MB is refused.

 private:
  std::unique_ptr<ObjectStore> store_;
  std::vector<std::string> keys_;
};

}  // namespace redoubt::clusterd
