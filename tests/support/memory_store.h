// Objects in a map, for tests of what lies above a store. It takes no locks.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "clusterd/storage/object_store.h"

namespace redoubt::clusterd {

class MemoryStore final : public ObjectStore {
 public:
  using Objects = std::map<std::string, std::string>;

  explicit MemoryStore(Objects& objects) : objects_(objects) {}

  const std::string& location() const override { return location_; }

  Status put(const std::string& name, std::string_view bytes) override {
    objects_[name] = bytes;
    return {};
  }

  Result<std::unique_ptr<Upload>> begin_upload(const std::string& name) override {
    return std::make_unique<Draft>(*this, name);
  }

  // Reads are short, as a network's may be.
  Result<rdb::Source> open(const std::string& name) override {
    if (!objects_.contains(name)) return missing_object(name);
    return [bytes = objects_.at(name), at = std::size_t{0}](std::span<char> room) mutable -> Result<std::size_t> {
      const std::size_t size = bytes.copy(room.data(), (room.size() + 1) / 2, at);
      at += size;
      return size;
    };
  }

  Result<std::vector<ObjectInfo>> list(const std::string& folder) override {
    std::vector<ObjectInfo> found;
    for (const auto& [name, bytes] : objects_) {
      if (name.starts_with(folder)) found.push_back({name, std::to_string(std::hash<std::string>()(bytes)), {}});
    }
    return found;
  }

  Status remove(const std::string& name) override {
    objects_.erase(name);
    return {};
  }

  Status clear_unfinished(const std::string&, UnixMillis) override { return {}; }
  void interrupt() override {}

 private:
  class Draft final : public Upload {
   public:
    Draft(MemoryStore& store, std::string name) : store_(store), name_(std::move(name)) {}
    Status write(std::string_view bytes) override {
      bytes_ += bytes;
      return {};
    }
    Status finish() override { return store_.put(name_, bytes_); }

   private:
    MemoryStore& store_;
    std::string name_;
    std::string bytes_;
  };

  Objects& objects_;
  std::string location_ = "memory";
};

}  // namespace redoubt::clusterd
