// Work done in a forked child, which sees the data as it was at the fork.
// - The child holds none of the parent's sockets or files but those it is given, and dies when the parent does.
// - Only the forking thread exists in it, so it must not log, use the event loop or take a lock.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "common/base/function_ref.h"
#include "common/base/result.h"
#include "common/base/time.h"

namespace redoubt::net {
class Connection;
class EventLoop;
}  // namespace redoubt::net

namespace redoubt::server {

class ChildProcess {
 public:
  using OnExit = std::function<void(Status)>;

  // `on_exit` runs on the loop with what `work` returned, or with how the child died. It may destroy this object.
  static Result<std::unique_ptr<ChildProcess>> start(net::EventLoop& loop, std::vector<int> keep_open,
                                                     FunctionRef<Status()> work, OnExit on_exit);
  ~ChildProcess();  // Kills a child that still runs; `on_exit` is then not called.

  static int running();
  static std::uint64_t total_forks();
  static Micros latest_fork_time();

 private:
  ChildProcess(pid_t pid, OnExit on_exit);
  void finish();

  pid_t pid_;
  OnExit on_exit_;
  std::unique_ptr<net::Connection> report_;
};

}  // namespace redoubt::server
