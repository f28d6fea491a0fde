// Keeps two nodes from using the same files. A managed node claims its whole directory, and any other node only the
// snapshot and the AOF that its settings have it write, so such nodes can share a directory under different names.
// A claim is a lock on a range of the directory itself: it needs no file, and ends with the process. It is
// for a real process only, so it calls the system directly and nothing else depends on it.
#pragma once

#include <string>
#include <vector>

#include "common/base/files.h"

namespace redoubt::config {
class Settings;
}

namespace redoubt::server {

class IdentityFile;
class Ticker;
struct NodeFacts;

class DirectoryLock {
 public:
  DirectoryLock(const config::Settings& settings, Ticker& ticker, const NodeFacts& facts, const IdentityFile& identity);
  // Once the process is in its directory, and before anything there is read or written.
  void start();

 private:
  std::string setting(std::string_view name) const;
  std::vector<std::string> files_in_use() const;  // An empty name stands for every file.
  Status claim(const std::vector<std::string>& files);
  void release();
  void follow_settings();

  const config::Settings& settings_;
  const NodeFacts& facts_;
  const IdentityFile& identity_;
  Descriptor directory_;
  bool managed_ = false;
  std::vector<std::string> claimed_;
};

}  // namespace redoubt::server
