// Data that the node had to discard, and that may be the last copy. It lies in the node's directory, under a name that
// begins with "set-aside-", until an operator discards it.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "server/durability/persistence/file_job.h"

namespace redoubt::server {

class Ticker;
struct NodeFacts;

class SetAside {
 public:
  SetAside(Registry& registry, const Clock& clock, Disk& disk, net::Threads& threads, Ticker& ticker,
           const NodeFacts& facts);
  void start() { rescan(); }

  // Writes the data in memory as an RDB file. `done` replaces that of a save under way, whose data must be the same.
  void save(FileJob::Write write, std::function<void(Status)> done);
  // Moves these files of the node's directory, in this order, into a folder.
  Status move(const std::vector<std::string>& files);
  Status discard(std::string_view name);
  const std::vector<std::string>& paths() const { return paths_; }  // Absolute.

 private:
  std::string new_name(std::string_view suffix) const;
  void rescan();

  const Clock& clock_;
  Disk& disk_;
  const NodeFacts& facts_;
  FileJob job_;
  std::function<void(Status)> done_;
  std::vector<std::string> paths_;
  Instant scanned_;
};

}  // namespace redoubt::server
