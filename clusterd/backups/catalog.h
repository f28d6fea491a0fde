// Reads the destination's catalog. An entry is fetched again only once it has changed. Any thread may call it.
#pragma once

#include <map>
#include <mutex>
#include <variant>
#include <vector>

#include "clusterd/backups/archive.h"
#include "clusterd/storage/vault.h"

namespace redoubt::clusterd::backups {

class Catalog {
 public:
  explicit Catalog(const Vault& vault) : vault_(vault) {}

  Result<std::vector<Archive>> read_all();
  Result<Archive> read(const Subject& subject);

 private:
  using Entry = std::variant<std::shared_ptr<const Manifest>, std::shared_ptr<const Page>, Damage>;

  Result<std::vector<Archive>> read_folder(const std::string& folder);
  Result<Entry> fetch(const ObjectInfo& object);

  const Vault& vault_;
  std::mutex mutex_;
  std::map<std::string, std::pair<std::string, Entry>> known_;  // With their versions, by name.
};

}  // namespace redoubt::clusterd::backups
