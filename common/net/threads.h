// Work that goes on beside an event loop: on other threads, or in a forked child. Call these on that loop's thread.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string_view>

#include "common/base/disk.h"
#include "common/base/function_ref.h"
#include "common/base/signal.h"
#include "common/net/event_loop.h"

namespace redoubt::net {

// A thread that runs tasks in order, for work that blocks. Destroying it finishes the tasks already posted.
class Worker {
 public:
  virtual ~Worker() = default;
  virtual void post(Task task) = 0;
};

// A thread with an event loop of its own, for light work that must be prompt.
// What was made on that loop must be destroyed after stop(), and before this.
class LoopThread {
 public:
  virtual ~LoopThread() = default;
  virtual EventLoop& loop() = 0;
  virtual void stop() = 0;  // Waits for the handler that is running.
};

// Work in a forked child, which sees the data as it was at the fork. Destroying this kills a child that still runs.
// - The child holds none of the parent's sockets or files but the one it is given, and dies when the parent does.
// - Only the forking thread exists in it, so it must not log, use the event loop or take a lock.
class Child {
 public:
  // Runs on the loop with what the work returned, or with how the child died. It may destroy the Child.
  using OnExit = std::function<void(Status)>;
  virtual ~Child() = default;
};

class Threads {
 public:
  using Sink = std::function<Status(std::string_view)>;                // Blocks until it has taken all.
  using Source = std::function<Result<std::size_t>(std::span<char>)>;  // Blocks for a byte. Zero at the end.

  struct PipedChild {
    std::unique_ptr<Child> child;
    std::unique_ptr<Connection> output;  // Call start() on it.
  };
  struct PipedThread {
    // Destroying it waits for the thread, which ends once `input` is closed.
    std::shared_ptr<void> thread;
    // Call start() on it. It closes when the work has returned.
    std::unique_ptr<Connection> input;
  };
  struct Forks {
    int running = 0;
    std::uint64_t total = 0;
    Micros latest{};  // How long the last fork took.
  };

  virtual ~Threads() = default;

  virtual std::unique_ptr<Worker> start_worker(const char* name) = 0;
  virtual std::unique_ptr<LoopThread> start_loop(const char* name) = 0;
  virtual Result<PipedThread> start_reader(const char* name, std::function<void(const Source&)> work) = 0;
  virtual Result<std::unique_ptr<Child>> fork_to_file(const File& kept, FunctionRef<Status()> work,
                                                      Child::OnExit on_exit) = 0;
  virtual Result<PipedChild> fork_to_pipe(FunctionRef<Status(const Sink&)> work, Child::OnExit on_exit) = 0;
  virtual const Forks& forks() const = 0;

  // With true before each fork, and false after it. A large process's other threads stand still meanwhile too.
  Signal<bool> forking;
};

}  // namespace redoubt::net
