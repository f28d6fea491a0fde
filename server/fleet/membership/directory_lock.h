// Keeps two nodes from using the same files. A managed node claims its whole directory, and any other node only the
// snapshot and the AOF that its settings have it write, so such nodes can share a directory under different names.
// A claim is a lock on a range of the directory itself: it needs no file, and ends with the process.
#pragma once

#include <string>
#include <vector>

#include "common/base/files.h"
#include "server/engine/server.h"

namespace redoubt::server {

class DirectoryLock final : public Module {
 public:
  explicit DirectoryLock(Server& server) : server_(server) {}
  void start() override;

 private:
  std::string setting(std::string_view name) const;
  std::vector<std::string> files_in_use() const;  // An empty name stands for every file.
  Status claim(const std::vector<std::string>& files);
  void release();
  void follow_settings();

  Server& server_;
  Descriptor directory_;
  bool managed_ = false;
  std::vector<std::string> claimed_;
};

}  // namespace redoubt::server
