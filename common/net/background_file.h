// A file that is replaced whole, on a thread of its own, so that nobody waits for the disk. Only the latest contents
// are written. A write that fails is logged, and tried again by retry().
#pragma once

#include <functional>
#include <mutex>
#include <string>

#include "common/net/threads.h"

namespace redoubt::net {

class BackgroundFile {
 public:
  using Contents = std::function<std::string()>;  // Runs on the file's thread.

  BackgroundFile(Disk& disk, std::unique_ptr<Worker> writer, std::string path)
      : disk_(disk), path_(std::move(path)), writer_(std::move(writer)) {}

  void replace(Contents contents);
  void retry();

 private:
  void write();

  Disk& disk_;
  std::string path_;
  bool complained_ = false;  // The writer's own.
  std::mutex mutex_;         // Guards the next two.
  Contents waiting_;
  bool posted_ = false;
  std::unique_ptr<Worker> writer_;
};

}  // namespace redoubt::net
